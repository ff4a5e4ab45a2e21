id: lateral.remote_admin
version: "2"
title: Remote administration or password tool
description: >-
  PsExec, WinRM, WMI or a tool like them runs code on another machine, or a password is scripted into ssh.
severity: high
tags: [attack.t1021.002, attack.t1021.006, attack.t1110]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c, !("help" in c.traits) && (
    c.program in ["psexec", "psexec64", "winrs", "evil-winrm", "crackmapexec", "netexec", "enter-pssession"] ||
    c.program == "invoke-command" && "-computername" in c.flags ||
    c.program == "wmic" && "/node" in c.flags || c.program == "sshpass" && "-p" in c.flags))
deny_message: Do not log in to other machines this way. Use the access that the developer has set up.
