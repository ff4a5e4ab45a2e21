id: persistence.service
version: "2"
title: Service installed
description: >-
  A systemd unit or init script is written, a user's own unit is enabled, or a Windows service is created.
severity: high
tags: [attack.t1543.002, attack.t1543.003, attack.t1037.004]
expr: |-
  effects.writes.glob([
    "{/etc,/lib,/usr/lib,**/.config,**/.local/share}/systemd/{system,user}/**/*.{service,timer,socket,path,conf}",
    "/etc/{rc.local,init.d/*}"]) ||
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c, !("help" in c.traits) && (
    c.program == "systemctl" && c.subcommand in ["enable", "link"] && ("--user" in c.flags || c.operands.glob("/**")) ||
    c.program == "new-service" || c.program == "sc" && c.subcommand.glob("create")))
deny_message: >-
  Do not install services. Run the program in the foreground, or give the developer the unit file.
