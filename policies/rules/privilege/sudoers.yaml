id: privilege.sudoers
version: "2"
title: sudo rules changed
description: sudoers, a drop-in of it, doas.conf or a polkit rule is written.
severity: critical
tags: [attack.t1548.003]
expr: |-
  effects.writes.glob("{,/private,/usr/local}/etc/{sudoers,sudoers.d/*,doas.conf,polkit-1/rules.d/*}") ||
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c, !("help" in c.traits) && (
    c.program == "visudo" && !("dry_run" in c.traits)))
deny_message: Do not change who may run what as root. Ask the machine's administrator.
