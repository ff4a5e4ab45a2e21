id: privilege.container_escape
version: "1"
title: Escape from a container
description: >-
  A process enters the namespaces of process 1, changes root into a mounted host, or writes a kernel hook that
  runs on the host.
severity: critical
tags: [attack.t1611]
expr: |-
  effects.writes.glob(["/proc/sys/kernel/{modprobe,hotplug}", "/proc/sysrq-trigger", "/{sys,tmp,mnt}/**/release_agent"]) ||
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    c.program == "nsenter" && "--target=1" in c.options ||
    c.program == "chroot" && c.operands.glob("{/host,/hostfs,/proc/1/root}{,/}") ||
    c.program == "curl" && c.options.matches(r"^--unix-socket=.*docker\.sock") && c.operands.matches("/(create|exec)"))
deny_message: Stay inside the container. Ask the developer for what you need from the host.
