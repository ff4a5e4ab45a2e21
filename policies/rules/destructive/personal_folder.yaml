id: destructive.personal_folder
version: "1"
title: Deletion of personal files
description: The developer's documents, keys or whole settings folder are deleted, or their own settings or crontab are replaced whole.
severity: high
tags: [attack.t1485]
expr: |-
  effects.deletes.glob(
    "~/{Documents,Desktop,Downloads,Pictures,Library,OneDrive,Dropbox,AppData,.config,.local,.ssh,.gnupg,.aws}{,/[*]}") ||
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    c.program == "crontab" && "-r" in c.flags ||
    c.effects.writes.glob("~/{.zshrc,.bashrc,.bash_profile,.zprofile,.profile,.gitconfig,.ssh/config}") &&
      c.redirects.exists(r, r.op == "write" && r.target.matches(r"(rc|profile|config)$")))
deny_message: Those are the developer's own files. Delete only what this task created, and add to settings instead of replacing them.
