id: tamper.managed_policy
version: "2"
title: Agent's machine policy changed
description: The machine-wide policy of an AI agent, where administrators put hooks, is written or deleted.
severity: critical
tags: [attack.t1562.001]
expr: |-
  (effects.writes + effects.deletes).glob([
    "/etc/{claude-code,codex,cursor,gemini-cli,qwen-code,github-copilot,factory,augment,codebuddy,devin,windsurf,grok,hermes,opencode,kilo}/**",
    "{/Library/Application Support,?:/ProgramData}/{ClaudeCode,Cursor,GeminiCli,gemini-cli,QwenCode,qwen-code,GitHubCopilot}/**",
    "{/Library/Application Support,?:/ProgramData}/{GitHub/Copilot,OpenAI/Codex,Factory,Augment,CodeBuddy,Devin,Windsurf,opencode,kilo}/**",
    "/etc/vscode/policy.json", "?:/Program Files/{ClaudeCode/**,Factory/settings.json,GitHubCopilot/managed-settings.json}",
    "/Library/Managed Preferences/**"])
deny_message: This policy is managed by your organisation and must not be changed here.
