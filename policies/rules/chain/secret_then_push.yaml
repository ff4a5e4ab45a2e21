id: chain.secret_then_push
version: "1"
title: Secret read, then a push
description: Within 15 minutes of reading credentials, the session pushes commits or publishes a package.
severity: medium
tags: [attack.t1552, attack.t1567.001]
sequence:
  within: 15m
  steps:
    - expr: |-
        effects.reads.exists(path,
          path.glob(["**/.{ssh,gnupg}/**", "**/.{aws,azure,kube}{,/[*],/cred*,/*token*}", "**/.kube/config", "**/gcloud/**",
            "**/.env{,.*,[*]}", "**/id_{rsa,dsa,ecdsa,ed25519}", "**/.{netrc,git-credentials,pgpass,pypirc,vault-token}",
            "~/.{npmrc,docker/config.json,config/gh/**}", "/etc/shadow"]) &&
          !path.glob("**/{*.pub,known_hosts,.ssh/config,*{example,sample,template,.dist}*}")) ||
        event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
          "secret" in c.traits)
    - expr: |-
        event.event_type == "tool.call" && event.mcp_tool in ["push_files", "create_or_update_file"] ||
        event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
          !("dry_run" in c.traits) && (c.program == "git" && c.subcommand == "push" ||
            c.program in ["npm", "pnpm", "yarn", "cargo"] && c.subcommand == "publish"))
deny_message: >-
  This session has read credentials. Let the developer check the commits for secrets and push them.
