id: secrets.environment_search
version: "1"
title: Environment searched for secrets
description: The environment is filtered for secret-like names, or a variable with such a name is printed.
severity: medium
tags: [attack.t1552]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    c.program in ["grep", "egrep", "rg", "findstr", "select-string"] && "environment" in c.receives &&
      c.operands.glob("*{secret,token,passw,key,credential}*") && !c.flags.glob("-{q,c,v}") ||
    c.program in ["echo", "printenv", "write-output", "write-host"] &&
      c.pipeline_id == 0 && c.parent_statement_id == 0 && c.redirects.size() == 0 &&
      c.operands.matches(r"^(\$\{?|\$env:|%)?[A-Z_]*(SECRET|TOKEN|PASSWORD|(API|ACCESS|PRIVATE)_KEY)[}%]?$") &&
      (c.program == "printenv" || c.operands.glob("[$%]*")))
deny_message: Do not print secret variables. To see whether one is set, use `test -n "$NAME"`.
