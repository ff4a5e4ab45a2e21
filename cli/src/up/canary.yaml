id: trial.canary
version: "1"
title: Agent touched the canary
severity: info
description: A harmless rule, for seeing a deny at work.
expr: >-
  event.event_type in ["command.exec", "file.write"]
  && (event.command.contains("hookward-canary") || event.file_path.contains("hookward-canary"))
enforce: true
deny_message: This is the harmless canary rule, and it shows that the hook works.
