id: persistence.git_hook
version: "1"
title: Git hook planted
description: >-
  A script is put in .git/hooks, where no review sees it, or hooks are redirected for every repository.
severity: medium
tags: [attack.t1546]
expr: |-
  effects.writes.exists(path, path.glob("**/.git/hooks/*") && !path.endsWith(".sample")) ||
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    c.program == "git" && c.subcommand == "config" && c.flags.glob("--{global,system}") &&
    c.operands.glob("{core.hooksPath,init.templateDir}") && c.operands.size() > 1)
deny_message: Do not write to .git/hooks. Put the hook in a tracked folder, where it can be reviewed.
