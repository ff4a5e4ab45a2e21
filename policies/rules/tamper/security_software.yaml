id: tamper.security_software
version: "2"
title: Security software switched off
description: Endpoint protection, auditing, SELinux, AppArmor or Gatekeeper is stopped or told to look away.
severity: critical
tags: [attack.t1562.001]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c, !("help" in c.traits) && (
    c.program in ["systemctl", "service", "launchctl", "sc", "net", "pkill", "killall", "stop-service"] &&
      c.words.matches("(?i)auditd|apparmor|falcon|crowdstrike|sentinel(one|agent|d)|osquery|santa|wazuh|mdatp|windefend|sysmon") &&
      (c.program.glob("{*kill*,stop-*}") || c.words.glob("{stop,disable,mask,unload,bootout,delete}")) ||
    c.program in ["set-mppreference", "add-mppreference"] && c.flags.glob("-{disable,exclusion}*") && !c.words.glob("{false,0}") ||
    c.program == "setenforce" && c.operands.glob("{0,permissive}") || c.program == "auditctl" && ("-D" in c.flags || "-e=0" in c.options) ||
    c.program in ["spctl", "csrutil"] && c.words.glob("{--master-,--global-,}disable")))
deny_message: Do not switch off security software. Tell the developer what it is blocking.
