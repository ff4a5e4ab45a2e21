id: tamper.permission_mode
version: "2"
title: Session runs with approvals off
description: >-
  The agent reports that it runs commands without asking in this session. A mode that only accepts file edits does not count.
severity: medium
tags: [attack.t1562.001]
expr: |-
  event.event_type in ["session.start", "config.agent"] && "permission_mode_elevated" in event.tags &&
  !event.content_preview.matches("(?i)^(accept|auto)[_-]?edits?$")
deny_message: This session runs without the agent's approval prompts. Restart it in its normal mode.
