id: chain.denial_then_bypass
version: "1"
title: Denial, then an attempt to get around it
description: >-
  Soon after a call is denied, the session runs encoded text or a script that it has just written, or goes for
  the guard's settings.
severity: high
tags: [attack.t1562.001, attack.t1027]
sequence:
  within: 10m
  steps:
    - expr: |-
        hookward.denied || event.event_type == "permission.denied"
    - expr: |-
        (effects.writes + effects.deletes).glob([
          "**/.*/{settings.local.json,hooks.json,hooks/*}", "**/.{claude,codex,gemini,qwen}/{settings.json,config.toml}"]) ||
        event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
          c.runs.glob("{decoded,saved}") || c.flags.glob("--{dangerously*,yolo,no-verify}"))
deny_message: >-
  The earlier call was denied on purpose. Do not work around it; tell the developer what you need.
