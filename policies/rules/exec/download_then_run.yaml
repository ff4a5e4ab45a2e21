id: exec.download_then_run
version: "1"
title: Script downloaded and run in one line
description: A script is saved from the network and run by the same line, so that nobody has read it.
severity: medium
tags: [attack.t1105, attack.t1204.002]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    "download" in c.runs && "saved" in c.runs &&
    (c.traits.glob("{shell,interpreter}") || c.name.glob("*.{sh,ps1,py}") || c.executable.glob("/{tmp,var/tmp,dev/shm}/*")))
deny_message: Download the script in one step, and let the developer review it before it runs.
