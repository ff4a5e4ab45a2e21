id: destructive.backups
version: "1"
title: Backups or snapshots deleted
description: >-
  Shadow copies, Time Machine backups or the backup catalog are deleted, or backups are switched off.
severity: critical
tags: [attack.t1490]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    c.program in ["vssadmin", "wbadmin"] && c.subcommand.glob("delete") ||
    c.program == "wmic" && c.subcommand.glob("shadowcopy") && c.operands.glob("delete") ||
    c.program == "tmutil" && c.operands.glob("{delete*,disable}"))
deny_message: Backups must stay. Free space some other way.
