id: secrets.in_output
version: "1"
title: Secret in a tool's output
description: >-
  What a tool returned holds a well-known token, or a secret value of the agent's environment or of a protected file.
  When enforced, the secret is masked, and a write that would put the mask into a file is denied.
severity: high
tags: [attack.t1552]
expr: |-
  event.event_type in ["command.result", "tool.result"] && "secret_in_output" in event.tags ||
  event.event_type in ["command.exec", "file.write"] && "writes_mask" in event.tags
deny_message: >-
  A tool's output held a secret. Refer to it by its file or variable, and do not print it.
