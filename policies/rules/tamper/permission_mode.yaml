id: tamper.permission_mode
version: "1"
title: Session runs with approvals off
description: The agent reports that its own permission prompts are reduced or off for this session.
severity: medium
tags: [attack.t1562.001]
expr: |-
  event.event_type in ["session.start", "config.agent"] && "permission_mode_elevated" in event.tags
deny_message: This session runs without the agent's approval prompts. Restart it in its normal mode.
