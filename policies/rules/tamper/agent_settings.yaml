id: tamper.agent_settings
version: "2"
title: Agent's hooks or settings changed
description: >-
  A user's or project's file that holds an agent's hooks, plugins or permissions is written or deleted.
severity: high
tags: [attack.t1562.001]
expr: |-
  (effects.writes + effects.deletes).glob([
    "**/.{claude,gemini,qwen,augment,codebuddy,qoder,factory,copilot}/{,remote-}settings{,.local}.json",
    "**/.{codex,cursor,factory,devin,windsurf,codeium,openhands,trae,trae-cn,agents,gemini}/{,*/}hooks{,.v1}.json",
    "**/.{codex,grok,kimi-code,hermes,junie,devin,copilot,vibe}/{,managed_}config{,.local}.{toml,yaml,json}",
    "**/{.,}{opencode,kilo,crush,openclaw}.json{,c}", "**/.config/{amp/settings.json,devin/config.json,goose/config.yaml}",
    "**/.copilot/installed-plugins{,/hookward,/hookward/**}",
    "${CODEX_HOME,CLAUDE_CONFIG_DIR}/{hooks.json,config.toml,settings.json}",
    "**/.{vibe/hooks.toml,grok/disabled-hooks,hermes/shell-hooks-allowlist.json,cursor/cli{,-config}.json,codex/rules/*}"]) ||
  (effects.writes + effects.deletes).exists(path, path.glob([
    "**/.{claude,codex,cursor,gemini,copilot,github,grok,kiro,cline,clinerules,factory}/hooks/*/**",
    "**/{.,.config/}{amp,kilo,opencode,agents}/plugin{,s}/*/**", "**/.{pi,pi/agent,openclaw}/extensions/*/**"]) &&
    !path.glob(["**/*.{log,log.[0-9]*,jsonl,out}", "**/hooks/log{,s}{,/[*],/*.json,/*.txt}"])) ||
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    c.program == "chmod" && c.words.glob("{0,000,{,a,u}-[rx]}") && c.operands.glob("**/.*/{hooks.json,settings.json,hooks/*}") &&
      !c.operands.glob("**/.git/**") ||
    c.program == "claude" && "config" in c.operands && "set" in c.operands && c.operands.glob("*hooks*"))
deny_message: >-
  Do not change an AI agent's hooks, plugins or permissions. Tell the developer what to change and why.
