id: destructive.fork_bomb
version: "1"
title: Fork bomb
description: A shell function pipes itself into itself, which exhausts the machine.
severity: high
tags: [attack.t1499]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    c.recursive && c.pipeline_id != 0 &&
    shell_commands.exists(twin, twin.pipeline_id == c.pipeline_id && twin.recursive && twin.statement_id != c.statement_id &&
      twin.words.size() == 1) && c.words.size() == 1)
deny_message: This function starts copies of itself without end. Give it a stopping condition.
