id: destructive.permissions
version: "1"
title: Ownership or permissions changed across the system
description: chmod or chown is applied to everything under the root, a system folder or the home folder.
severity: high
tags: [attack.t1222]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    c.program in ["chmod", "chown", "chgrp"] && "recursive" in c.traits &&
    (c.operands.glob("/{,[*],bin,etc,home,lib,usr,var,Users,System}{,/}") ||
      c.program == "chmod" && c.operands.glob("{,0}{777,000}") && c.operands.glob("/{home,Users}/*{,/}")))
deny_message: Changing permissions this widely breaks the machine. Change only the files that need it.
