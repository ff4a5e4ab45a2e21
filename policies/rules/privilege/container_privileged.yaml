id: privilege.container_privileged
version: "1"
title: Container given control of the host
description: >-
  A container is started privileged, in the host's process namespace, or with SYS_ADMIN. The usual binfmt
  installers are left alone.
severity: high
tags: [attack.t1611, attack.t1610]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    "container" in c.traits && !c.operands.matches("binfmt|qemu-user-static") &&
    ("--privileged" in c.flags || c.options.glob("{--pid=host,--cap-add={,CAP_}{ALL,SYS_ADMIN,SYS_MODULE}}")))
deny_message: Do not give containers control of the host. Add only the capability or device that is needed.
