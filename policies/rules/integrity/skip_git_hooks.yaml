id: integrity.skip_git_hooks
version: "1"
title: Git hooks skipped
description: >-
  A commit, push or merge is made with --no-verify, or with its hooks switched off some other way.
severity: medium
tags: [attack.t1562.001]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    c.program == "git" && c.subcommand in ["commit", "push", "merge", "pull", "rebase", "am"] && (
      "--no-verify" in c.flags || c.options.matches("(?i)^-c=core.hooksPath="))) ||
  event.event_type == "command.exec" && shell_commands.exists(c, c.program == "git" && c.subcommand in ["commit", "push"]) &&
    shell_commands.exists(c, c.assignments.exists(set, set.name in ["HUSKY", "LEFTHOOK"] && set.value == "0"))
deny_message: Do not skip the repository's hooks. Fix what they report, or tell the developer why they fail.
