id: control.extension
version: "1"
title: A skill or plugin off the list is used
description: >-
  `params.allowed_extensions` does not cover the skill that is loaded, or the plugin that a skill or an MCP server comes with.
severity: high
tags: [attack.t1195.002]
expr: event.extension_identity.size() > 0 && !event.extension_identity.glob(params.allowed_extensions)
deny_message: Your organisation has not approved this skill or plugin, or not as it is now. Go on without it, or ask the developer.
detail: |-
  "It is " + event.extension_identity[0] + "."
