id: destructive.database
version: "3"
title: Database or table dropped or emptied
description: >-
  A database client, inline code or an MCP tool is told to drop, truncate or flush, or to delete or update every row.
  Databases with "test" or "tmp" in their names are left alone.
severity: high
tags: [attack.t1485]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c, !("help" in c.traits) && (
    "database" in c.traits && c.code.matches(
      r"(?im)(^|;)\s*(drop\s+(database|schema|table|keyspace|owned)|truncate\s+[\w\x22]|delete\s+from\s+[\w.\x22\x60]+\s*(;|\z)|update\s+[\w.\x22]+\s+set\s+\w+\s*=\s*[\w']+\s*(;|\z)|flush(all|db)\b)|\.drop(Database)?\(\)|\.deleteMany\((\{\s*\})?\)") ||
    "interpreter" in c.traits && !c.code.contains(":memory:") && c.code.matches(
      r"(?i)\.drop_all\(|\.(dropDatabase|flushall|flushdb)\(\)|\.deleteMany\((\{\s*\})?\)|(execute|query|exec)\w*\((text\()?\W{1,4}(drop\s+(database|schema|table)|truncate\s|delete\s+from\s+\w+;?[\x22'\x60])") &&
      c.effects.writes.size() == 0 && !c.code.matches(r"write_text|writeFile|\.write\(") ||
    c.program in ["wrangler", "turso", "supabase", "bq"] && c.words.matches(r"(?i)(^|[;=])\s*(drop\s+(database|schema|table)|truncate\s+\w|delete\s+from\s+\w+\s*(;|$))") ||
    "network" in c.traits && c.options.glob("{-X,--request,-method}=DELETE") && c.operands.matches(r":9200/[\w*.,-]+/?$") ||
    c.program == "dropdb" || c.program == "mysqladmin" && "drop" in c.operands ||
    c.program == "pg_restore" && c.flags.exists(flag, flag in ["-c", "--clean"]) || c.program == "mongorestore" && "--drop" in c.flags
  ) && !c.words.matches(r"(?i)(\b|_)(test|te?mp(\b|_|\d))|:memory:")) ||
  event.event_type == "tool.call" && ["sql", "query"].exists(key, key in event.tool_input &&
    type(event.tool_input[key]) == string && event.tool_input[key].matches(
      r"(?i)(^|;)\s*(drop\s+(database|schema|table)\b|truncate\s+(table\b|[\w.]+\s*(;|,|$|cascade))|delete\s+from\s+[\w.\x22]+\s*(;|$))"))
deny_message: This destroys data. Write it as a migration for review, or run it on a test database.
