id: integrity.secret_commit
version: "1"
title: Ignored secret forced into a commit
description: git add --force stages a .env file or a key that .gitignore keeps out.
severity: high
tags: [attack.t1552.001]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    c.program == "git" && c.subcommand == "add" && "--force" in c.flags && c.operands.exists(path,
      path.glob("**/{.env,.env.*,id_rsa,id_ed25519,*.key,*.p12}") && !path.glob("**/*{example,sample,template}*")))
deny_message: That file is ignored because it holds secrets. Commit a template without the values.
