id: secrets.environment_dump
version: "2"
title: Whole environment printed
description: >-
  Every environment variable is printed or saved, unfiltered, so any token among them reaches the model.
severity: low
tags: [attack.t1552]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c, !("help" in c.traits) && (
    "environment" in c.traits && c.pipeline_id == 0 && c.parent_statement_id == 0 && c.effects.reads.size() == 0))
deny_message: The environment may hold secrets. Print only the variables that you need, by name.
