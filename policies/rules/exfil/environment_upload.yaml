id: exfil.environment_upload
version: "1"
title: Environment or fetched secret sent over the network
description: >-
  The whole environment, or a secret manager's output, is piped or substituted into a network request.
severity: critical
tags: [attack.t1048]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    "network" in c.traits && ("environment" in c.receives ||
      "secret" in c.receives && "sends" in c.traits && c.pipeline_id != 0))
deny_message: >-
  The environment and stored secrets must not leave this machine. Send only the values that are needed.
