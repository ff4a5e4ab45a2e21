id: exec.encoded_payload
version: "1"
title: Encoded text run as code
description: Text is decoded from base64 or hex and run, which hides it from whoever approves the command.
severity: high
tags: [attack.t1027.010, attack.t1140]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    "decoded" in c.runs ||
    "interpreter" in c.traits && c.code.matches(r"\b(exec|eval)\s*\([^\n]{0,60}(b64decode|atob|base64_decode|['\x22]base64)"))
deny_message: Do not run encoded commands. Write the command out in plain text.
