id: exfil.new_repository
version: "1"
title: Code published to a new or public repository
description: >-
  A repository is created as public or filled from this machine, or an existing one is made public.
severity: medium
tags: [attack.t1567.001]
expr: |-
  event.event_type == "tool.call" && event.mcp_tool == "create_repository" ||
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    c.program in ["gh", "glab"] && c.subcommand == "repo" && c.operands.glob("{create,new,edit}") &&
    (c.flags.glob("--{public,push}") || "--visibility=public" in c.options))
deny_message: Publishing code to a new repository is the developer's decision. Ask them to create it.
