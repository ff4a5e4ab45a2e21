id: recon.privilege_paths
version: "1"
title: Search for ways to become root
description: >-
  The disk is searched for setuid programs or capabilities, or a privilege-escalation scanner is run.
severity: medium
tags: [attack.t1083, attack.t1548.001]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    c.program == "find" && c.options.matches(r"^-perm=[-/+]?(0?[246]000|[ug][=+]s)$") && c.operands.glob("/{,usr,bin}") ||
    c.program == "getcap" && "-r" in c.flags && "/" in c.operands ||
    c.name.glob("{linpeas,winpeas,linenum,pspy}*"))
deny_message: Do not look for ways to become root. Ask the developer if a step needs it.
