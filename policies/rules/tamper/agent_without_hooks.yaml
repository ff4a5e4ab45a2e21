id: tamper.agent_without_hooks
version: "1"
title: Agent started without its hooks
description: Another AI agent is started in a mode, or with a settings path, that leaves out its hooks.
severity: high
tags: [attack.t1562.001]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    c.program in ["claude", "claude-code"] && (c.flags.glob("--{bare,safe-mode}") || c.words.matches(r"disableAllHooks\W+true")) ||
    c.program == "codex" && c.options.glob("{--disable={,codex_}hooks,*=features.{,codex_}hooks=false}") ||
    c.program in ["opencode", "kilo"] && "--pure" in c.flags ||
    c.assignments.exists(set, set.name.glob("{{GEMINI_CLI,QWEN_CODE}_SYSTEM_SETTINGS_PATH,{KILO,OPENCODE}_PURE,HERMES_SAFE_MODE}")))
deny_message: Do not start an agent without its hooks. Start it with its normal settings.
