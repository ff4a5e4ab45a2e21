id: destructive.shutdown
version: "2"
title: Machine shut down or restarted
description: The machine is powered off or restarted.
severity: medium
tags: [attack.t1529]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c, !("help" in c.traits) && (
    c.program in ["shutdown", "reboot", "poweroff", "halt", "stop-computer", "restart-computer"] &&
      !c.function_call && !c.words.glob("{-c,/a,--help}") ||
    c.program == "systemctl" && c.subcommand in ["reboot", "poweroff", "halt"]))
deny_message: Restarting would end the developer's work. Ask them to do it when it suits.
