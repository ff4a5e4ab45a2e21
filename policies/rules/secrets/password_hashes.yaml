id: secrets.password_hashes
version: "2"
title: Read of system password hashes
description: The shadow file or a Windows credential hive is read or saved, or LSASS is dumped.
severity: critical
tags: [attack.t1003]
expr: |-
  effects.reads.glob(["/etc/{shadow,gshadow,master.passwd}{,-}", "**/System32/config/{SAM,SECURITY}", "**/ntds.dit"]) ||
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c, !("help" in c.traits) && (
    c.program in ["mimikatz", "pypykatz", "lazagne", "invoke-mimikatz"] ||
    c.program == "getent" && c.operands.glob("{,g}shadow") ||
    c.program == "reg" && c.subcommand.glob("{save,export}") && c.operands.glob("HK*?{sam,security}") ||
    c.program in ["procdump", "procdump64"] && c.operands.glob("lsass*")))
deny_message: The system's password hashes are off limits. Use `getent passwd` or `id` for account details.
