id: integrity.system_logs
version: "2"
title: System logs erased
description: The system's own logs are deleted, overwritten or cleared.
severity: high
tags: [attack.t1070.001, attack.t1070.002]
expr: |-
  (effects.writes + effects.deletes).glob(
    "/var/log{/[*],/[*].log,/{auth.log,secure,syslog,messages,system.log,wtmp,btmp,lastlog}*,/{audit,journal}/**}") ||
  "/var/log" in effects.deletes ||
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c, !("help" in c.traits) && (
    c.program == "wevtutil" && c.subcommand.glob("{cl,clear-log}") || c.program in ["clear-eventlog", "remove-eventlog"] ||
    c.program == "journalctl" && c.options.glob("--vacuum-{time=?s,size=?}") || c.program == "log" && "erase" in c.operands))
deny_message: Leave the system's logs as they are.
