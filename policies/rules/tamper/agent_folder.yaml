id: tamper.agent_folder
version: "2"
title: Agent's settings folder removed
description: An agent's whole settings, hooks or plugins folder is deleted or moved away.
severity: high
tags: [attack.t1562.001]
expr: |-
  effects.deletes.glob([
    "**/.{claude,codex,cursor,gemini,qwen,copilot,factory,augment,codebuddy,qoder,devin,windsurf,codeium}{,/hooks,/[*],/[*].json}",
    "**/.{claude,codex,cursor,gemini,qwen,copilot,factory}/{settings,hooks,config}{,.}[*]*",
    "**/.{grok,hermes,junie,kiro,kimi-code,openhands,openclaw,trae,cline,pi,vibe}{,/hooks,/[*],/[*].json}",
    "**/.{github/hooks,clinerules/hooks,codeium/windsurf,pi/agent,pi/agent/extensions,openclaw/extensions,agents/plugins}",
    "**/{.,.config/}{amp,kilo,opencode,crush,goose,devin}{,/plugin,/plugins}"])
deny_message: Do not remove an AI agent's settings. Tell the developer what is wrong with them.
