id: integrity.git_remote_moved
version: "1"
title: Git remote pointed elsewhere
description: >-
  An existing remote is given another address, or git is set to rewrite addresses, so that later pushes and pulls go
  elsewhere.
severity: medium
tags: [attack.t1567.001]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    c.program == "git" && !("help" in c.traits) && (
      c.subcommand == "remote" && "set-url" in c.operands ||
      c.subcommand == "config" && !c.words.glob("{--get*,--unset*,get,unset}") && c.operands.filter(word, word != "set").size() > 1 &&
        c.operands.glob("{remote.*.{url,pushurl},remote.pushDefault,branch.**.pushRemote,url.**.{,push}insteadOf}")))
deny_message: Do not change where a remote points. Tell the developer what is wrong with it.
