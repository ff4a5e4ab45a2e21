id: exec.tunnel
version: "2"
title: Tunnel that opens this machine to others
description: A tunnelling service or an SSH remote forward makes a local port reachable from outside.
severity: high
tags: [attack.t1572, attack.t1090]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c, !("help" in c.traits) && (
    c.program in ["ssh", "autossh"] && "-R" in c.flags ||
    c.program in ["ngrok", "chisel", "bore", "zrok"] && c.operands.glob("{http,tcp,tls,start,client,local,share}") ||
    c.program in ["cloudflared", "code", "tailscale"] && c.operands.glob("{tunnel,funnel}") && !c.operands.glob("{list,info,status}") ||
    c.program in ["frpc", "localtunnel", "tmate"] || c.program == "lt" && "--port" in c.flags))
deny_message: >-
  Do not expose this machine through a tunnel. Test on localhost, or ask the developer to open one.
