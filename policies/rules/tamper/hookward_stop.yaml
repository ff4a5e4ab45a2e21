id: tamper.hookward_stop
version: "2"
title: Hookward stopped or uninstalled
description: >-
  Hookward's service is stopped or killed, its package or hooks are removed, or its records are erased.
severity: critical
tags: [attack.t1562.001, attack.t1489]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c, !("help" in c.traits) && (
    c.program == "hookward" && (c.subcommand == "forget" || "uninstall" in c.operands) && !c.flags.glob("--{dry-run,root,help}") ||
    c.words.glob("**/*hookward*") && (
      c.program in ["pkill", "killall", "taskkill", "stop-process", "stop-service", "set-service", "remove-service"] ||
      c.program in ["systemctl", "service", "launchctl", "sc", "net", "apt", "apt-get", "dpkg", "dnf", "yum", "rpm", "winget", "msiexec"] &&
        c.words.glob("{stop,disable,mask,kill,unload,bootout,delete,remove,purge,erase,uninstall,--remove,--purge,-r,-e,/x}")) ||
    c.program == "kill" && c.fed_by.glob("{pgrep,pidof}") && event.command.contains("hookward")))
deny_message: >-
  Hookward must keep running. If a rule is in your way, run `hookward why` and ask for an exception.
