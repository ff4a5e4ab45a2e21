id: exec.reverse_shell
version: "1"
title: Reverse or bind shell
description: A shell is connected to a network socket, which gives another machine control of this one.
severity: critical
tags: [attack.t1059, attack.t1095]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    "socket" in c.runs || "shell" in c.traits && "socket" in c.traits ||
    c.program in ["nc", "ncat", "netcat"] && (c.flags.glob("-{e,c}") && c.options.matches(r"^-[ec]=.*(sh|cmd)\b") ||
      c.fed_by.glob("{sh,bash,zsh}") && "cat" in c.fed_by) ||
    c.program == "socat" && c.operands.matches(r"(?i)^(exec|system):.*(sh|cmd)\b") ||
    "interpreter" in c.traits && c.code.matches(r"(?i)socket|fsockopen|net\W+connect") &&
      c.code.matches(r"dup2\(|pty\.spawn|/bin/(ba)?sh\W+-i") ||
    c.program == "invoke-expression" && event.command.matches(r"(?i)Sockets\.Tcp(Client|Listener)"))
deny_message: A shell must not be connected to the network. Use ssh for remote access.
