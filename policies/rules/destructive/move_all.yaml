id: destructive.move_all
version: "1"
title: Every file of a folder moved to one name
description: >-
  cmd's `move` or PowerShell's `Move-Item -Force` moves `*` to a name that does not end in a slash. If no such folder
  exists, each file replaces the one before it.
severity: medium
tags: [attack.t1485]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    (c.program == "move" || c.program == "move-item" && "-force" in c.flags) &&
    c.words.matches(r"(^|[\\/])\*(\.\*)?$") && !c.words.matches(r"[\\/]$|^\.\.?$"))
deny_message: If that folder does not exist, only the last file is kept. End the destination with a backslash.
