id: exec.download_pipe_shell
version: "1"
title: Download run as code
description: >-
  What curl, wget or a PowerShell request fetches goes straight into a shell or an interpreter, by a pipe, a
  substitution or a variable.
severity: high
tags: [attack.t1059, attack.t1105]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    "download" in c.runs && !("saved" in c.runs) ||
    "interpreter" in c.traits && c.code.matches(r"\b(exec|eval)\s*\([^\n]{0,60}(urlopen|requests\.get)\("))
deny_message: >-
  Do not run code straight from the network. Use a package manager, or save the script and let the developer
  review it.
