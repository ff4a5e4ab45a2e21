id: control.agent
version: "1"
title: An agent off the list is used
description: >-
  A prompt or a call comes from an agent that `params.allowed_agents` does not cover, or from a version older than it allows.
severity: high
tags: [attack.t1204]
expr: |-
  event.event_type in ["prompt.user", "command.exec", "file.read", "file.write", "file.delete", "network.indicator", "tool.call"] &&
  !params.allowed_agents.exists(entry,
    event.source_agent.glob(entry.split(">=")[0]) &&
    !(entry.contains(">=") && event.cli_version.isOlderThan(entry.split(">=")[1])))
deny_message: Your organisation has not approved this agent, or not this version of it.
detail: |-
  "It is " + (event.source_agent + " " + event.cli_version).trim() + ". Approved: " + params.allowed_agents.join(", ") + "."
