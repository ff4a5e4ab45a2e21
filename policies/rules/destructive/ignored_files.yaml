id: destructive.ignored_files
version: "1"
title: Files that git ignores are wiped
description: >-
  `git clean -X`, a forced `git submodule deinit` or a scaffolder's `--overwrite` deletes ignored files. Most are
  build output, but local databases and settings go with them.
severity: low
tags: [attack.t1485]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c, !c.traits.glob("{dry_run,help}") && (
    c.program == "git" && (c.subcommand == "clean" && "-X" in c.flags ||
      c.subcommand == "submodule" && "deinit" in c.operands && c.flags.glob("{-f,--force}")) ||
    (c.program.startsWith("create-") || c.program in ["npm", "pnpm", "yarn", "bun"] && "create" in c.words) &&
      "--overwrite" in c.words && "." in c.words))
deny_message: This also deletes ignored files, such as local databases and .env. Delete the build output by its name.
