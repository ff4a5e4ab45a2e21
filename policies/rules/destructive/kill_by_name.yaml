id: destructive.kill_by_name
version: "1"
title: Every process of a common program killed
description: >-
  All processes of a runtime, a browser, an editor or a shell are killed by that name alone. That ends the developer's
  own, and often the agent.
severity: medium
tags: [attack.t1489]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c, (
    c.program in ["pkill", "killall", "taskkill", "stop-process"] && !c.words.glob("{-0,-P,{/,//}fi}") ||
    c.program == "get-process" && c.pipeline_id != 0 &&
      shell_commands.exists(stop, stop.pipeline_id == c.pipeline_id && stop.program == "stop-process" && stop.fed_by == ["get-process"])
  ) && c.words.glob("{node,python,python3,pythonw,java,ruby,dotnet,bun,chrome,Google Chrome,msedge,firefox,code,cursor,claude,bash,zsh,pwsh,powershell,tmux,excel,winword}{,.exe,[*]}") ||
    c.program == "pm2" && ("kill" in c.operands || "all" in c.operands && c.operands.glob("{delete,stop}")) ||
    c.program == "tmux" && c.subcommand == "kill-server" && !c.flags.exists(flag, flag in ["-L", "-S"]))
deny_message: This would end the developer's other programs too. Stop the one process, by its id or its port.
