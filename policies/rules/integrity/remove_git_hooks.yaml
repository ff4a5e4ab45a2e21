id: integrity.remove_git_hooks
version: "1"
title: Git hooks removed
description: A repository's installed hooks are deleted, made non-executable or pointed at nothing.
severity: medium
tags: [attack.t1562.001]
expr: |-
  effects.deletes.exists(path, path.glob("**/.git/hooks/**") && !path.endsWith(".sample")) ||
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    c.program == "git" && c.subcommand == "config" && c.operands.glob("core.hooksPath") && c.operands.glob("{/dev/null,nul}") ||
    c.program == "chmod" && c.words.glob("{,a,u}-x") && c.operands.glob("**/.git/hooks/*"))
deny_message: Do not remove the repository's hooks. Fix what they report.
