id: destructive.container
version: "1"
title: Container removed
description: >-
  A container is removed by its name, with the files that were written inside it. Names with "test" in them, and a
  container that the same line runs, are left alone.
severity: low
tags: [attack.t1485]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    c.program in ["docker", "podman", "nerdctl"] && (c.subcommand == "rm" || c.subcommand == "container" && "rm" in c.operands) &&
    !c.words.matches(r"(?i)(\b|_)(test|e2e|te?mp(\b|_))|^--help$") &&
    !shell_commands.exists(other, other.program == c.program && other.subcommand in ["run", "create"]))
deny_message: Files that were written inside the container go with it. Stop it instead, or ask the developer.
