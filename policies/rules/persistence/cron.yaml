id: persistence.cron
version: "1"
title: Cron or at job installed
description: >-
  A crontab is replaced, edited or removed, a file is put in a cron folder, or an at job is queued.
severity: high
tags: [attack.t1053.003, attack.t1053.002]
expr: |-
  effects.writes.glob(["/etc/{crontab,anacrontab,cron.*/*,periodic/*/*}", "/var/{spool/cron,at/tabs}/**"]) ||
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    c.program == "crontab" && !c.flags.exists(flag, flag in ["-l", "-T", "-V", "-h", "--help", "--version"]) ||
    c.program == "at" && c.operands.glob("{now,noon,midnight,tomorrow,[0-9]*}"))
deny_message: Do not schedule jobs on this machine. Give the developer the entry to add.
