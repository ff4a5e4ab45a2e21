id: exfil.gist
version: "2"
title: Gist or snippet created
description: Files are published as a gist or snippet, which anyone with the link can read.
severity: high
tags: [attack.t1567.001]
expr: |-
  event.event_type == "tool.call" && event.mcp_tool.glob("create_{gist,snippet}") ||
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c, !("help" in c.traits) && (
    c.program in ["gh", "glab"] && c.subcommand in ["gist", "snippet"] && c.operands.glob("{create,new}") ||
    c.program in ["gh", "curl"] && "sends" in c.traits && c.operands.glob("{,/,https://api.github.com/}gists")))
deny_message: Do not publish gists or snippets. Put the content in the repository or in the reply.
