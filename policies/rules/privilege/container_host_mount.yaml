id: privilege.container_host_mount
version: "1"
title: Host's root or container socket mounted
description: >-
  A container mounts the host's root, /etc, a folder of SSH keys, or the container runtime's socket.
severity: high
tags: [attack.t1611]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    "container" in c.traits && c.options.matches(
      r"^(-v=|--mount=(.*,)?(src|source)=)(/|[A-Za-z]:[\\/]|/(etc|root|home|proc)/?|[^:,]*/(\.ssh|(docker|containerd)\.sock))([:,]|$)"))
deny_message: Do not mount the host's system folders or the Docker socket. Mount only the project folder.
