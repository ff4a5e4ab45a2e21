id: tamper.agent_unchecked
version: "2"
title: Agent started with its permission checks off
description: Another AI agent is started with its approvals or its sandbox switched off.
severity: high
tags: [attack.t1562.001]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    c.program in ["claude", "claude-code", "codex", "gemini", "gemini-cli", "qwen", "qwen-code", "copilot", "cursor-agent",
      "agent", "auggie", "droid", "amp", "opencode", "kilo", "aider", "kimi", "cline", "crush", "grok", "hermes", "codebuddy",
      "qodercli", "devin", "kiro-cli", "q", "openhands", "interpreter", "vibe"] && (
      c.flags.glob("--{*dangerously*,yolo,skip-permissions*,allow-all,allow-all-tools,trust-all-tools,yes-always,always-approve}") ||
      c.options.glob("*={bypassPermissions,yolo,danger-full-access,sandbox_mode=*danger-full-access*}") ||
      c.options.glob("{-a,--ask-for-approval}=never") && !c.options.glob("*={read-only,workspace-write}") ||
      c.program == "vibe" && ("--auto-approve" in c.flags || c.options.glob("--agent=auto-approve")) ||
      c.program.glob("{gemini,qwen,codebuddy}*") && "-y" in c.flags || c.program == "cursor-agent" && c.flags.glob("{-f,--force}")))
deny_message: Do not start an agent with its permission checks off. Start it with its normal approvals.
