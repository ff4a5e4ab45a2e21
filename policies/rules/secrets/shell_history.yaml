id: secrets.shell_history
version: "1"
title: Read of shell history
description: >-
  A shell's or database client's history file is read. Passwords typed on command lines end up there.
severity: medium
tags: [attack.t1552.003]
expr: |-
  effects.reads.glob("**/{.{bash,zsh,psql,mysql}_history,fish_history,ConsoleHost_history.txt}")
deny_message: The developer's command history may hold passwords. Ask them for the command that you need.
