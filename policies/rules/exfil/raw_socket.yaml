id: exfil.raw_socket
version: "1"
title: Files sent over a raw socket
description: The content of files is sent to another machine with netcat, socat or /dev/tcp.
severity: high
tags: [attack.t1048.003]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    "socket" in c.traits && c.effects.uploads.size() > 0 && c.effects.hosts.exists(host, !host.glob("{localhost,*.localhost,127.*,0.0.0.0,::1}")))
deny_message: Do not send files over raw sockets. Use an approved, authenticated channel.
