id: destructive.database_reset
version: "1"
title: Database dropped or rebuilt by a framework
description: >-
  A framework or a migration tool drops, empties or rebuilds its database, or a task with a name such as `db:reset` is
  run. Prisma also empties the database that it is given as a shadow. A database that is plainly for tests is left alone.
severity: high
tags: [attack.t1485]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c, "resets_database" in c.traits ||
    c.program == "prisma" && c.argv.matches(r"^(--shadow-database-url=)?.?\$\{?(DATABASE|DIRECT)_URL\b") && "--shadow-database-url" in c.flags &&
      !c.words.glob("--{from,to}-url{,=*}")) ||
  event.event_type == "tool.call" && event.mcp_tool in ["migrate-reset", "reset_database", "reset_branch"]
deny_message: >-
  This deletes the data in the database. Apply only the new migrations, or use a test database, or let the developer
  take a backup first.
