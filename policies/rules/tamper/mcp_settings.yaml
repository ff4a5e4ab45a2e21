id: tamper.mcp_settings
version: "2"
title: MCP server or plugin added
description: >-
  An agent's list of MCP servers is written, or its CLI is told to add a server or install a plugin.
severity: high
tags: [attack.t1554, attack.t1195]
expr: |-
  effects.writes.glob([
    "**/{.mcp.json,.claude.json,mcp_config.json,mcp-config.json,cline_mcp_settings.json,claude_desktop_config.json}",
    "**/{.*,.kiro/settings,.junie/mcp,User}/mcp.json"]) ||
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c, !("help" in c.traits) && (
    c.program in ["claude", "codex", "gemini", "qwen", "copilot", "droid", "opencode", "amp", "openclaw", "hermes"] &&
    c.operands.size() > 1 && c.operands[0].glob("{mcp,plugin,plugins,extensions}") && c.operands[1].glob("{add*,install}")))
deny_message: Adding MCP servers and plugins is the developer's decision. Tell them which one you need.
