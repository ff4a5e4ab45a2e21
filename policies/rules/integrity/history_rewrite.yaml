id: integrity.history_rewrite
version: "2"
title: Whole history rewritten
description: filter-branch, filter-repo or BFG rewrites every commit of the repository.
severity: medium
tags: [attack.t1565.001]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c, !("help" in c.traits) && (
    c.program == "git" && c.subcommand in ["filter-branch", "filter-repo"] && !c.flags.glob("--{analyze,dry-run,help,version}") ||
    c.program == "bfg"))
deny_message: Rewriting the whole history is the developer's decision. Describe the rewrite to them.
