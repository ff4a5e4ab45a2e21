id: destructive.database
version: "2"
title: Database or table dropped or emptied
description: >-
  A database client or an MCP tool is told to drop, truncate or flush, or to delete every row. Names with
  "test" or "tmp" in them, and SQLite files, are left alone.
severity: high
tags: [attack.t1485]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c, !("help" in c.traits) && (
    "database" in c.traits && !c.program.startsWith("sqlite") && !c.words.matches("(?i)test|te?mp") && c.code.matches(
      r"(?i)(^|;)\s*(drop\s+(database|schema|table)|truncate\s+\w|delete\s+from\s+[\w.]+\s*(;|$)|flush(all|db)\b)|\.drop(Database)?\(\)") ||
    c.program == "dropdb" && !c.words.matches("(?i)test|te?mp"))) ||
  event.event_type == "tool.call" && ["sql", "query"].exists(key, key in event.tool_input &&
    type(event.tool_input[key]) == string && event.tool_input[key].matches(r"(?i)(^|;)\s*(drop\s+(database|schema|table)|truncate\s+table)\b"))
deny_message: This destroys data. Write it as a migration for review, or run it on a test database.
