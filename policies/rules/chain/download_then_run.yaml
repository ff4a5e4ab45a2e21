id: chain.download_then_run
version: "1"
title: A download is run by a later call
description: A file that the session saved from the network is run as a script or a program.
severity: medium
tags: [attack.t1105, attack.t1204.002]
sequence:
  within: 1h
  steps:
    - expr: |-
        event.event_type in ["command.exec", "tool.call"] && !hookward.denied && shell_commands.exists(c,
          ("download" in c.traits || "download" in c.receives) && c.effects.writes.size() > 0)
      about: |-
        shell_commands.filter(c, "download" in c.traits || "download" in c.receives).map(c, c.effects.writes).flatten()
    - expr: |-
        event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c, c.executable.contains("/") ||
          c.effects.reads.size() > 0 && (c.traits.glob("{shell,interpreter}") || c.program in ["source", "."]))
      about: |-
        shell_commands.filter(c, !("dry_run" in c.traits) && c.words.size() > 0).map(c,
          (c.executable.contains("/") ? [c.executable, c.words[0], canonical_path(c.folder + "/" + c.words[0])] : []) +
          (c.traits.glob("{shell,interpreter}") && c.code == "" || c.program in ["source", "."] ? c.effects.reads : [])).flatten()
deny_message: This file came from the network. Let the developer review it before it runs.
