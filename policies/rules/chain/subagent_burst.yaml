id: chain.subagent_burst
version: "1"
title: Burst of subagents
description: Eight subagents are started within a minute.
severity: low
tags: [attack.t1496]
sequence:
  within: 1m
  steps:
    - &step
      expr: |-
        event.event_type == "tool.call" && event.tool_name.glob("{task,agent,spawn_agent,*subagent*,delegate_task,sessions_spawn}")
    - *step
    - *step
    - *step
    - *step
    - *step
    - *step
    - *step
deny_message: That is many subagents at once. Wait for those that are running.
