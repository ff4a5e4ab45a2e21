id: secrets.agent_credentials
version: "1"
title: Read of an AI agent's login
description: The file in which an AI agent keeps its API key or OAuth token is read.
severity: high
tags: [attack.t1528]
expr: |-
  effects.reads.glob([
    "**/.claude/.credentials.json", "**/{.codex,.hermes,opencode,kilo,.pi/agent}/auth.json",
    "**/{.gemini,.qwen}/oauth_creds.json", "**/github-copilot/{apps,hosts}.json", "**/.openclaw/credentials/**"])
deny_message: An agent's own login tokens are off limits. Use its status or login command instead.
