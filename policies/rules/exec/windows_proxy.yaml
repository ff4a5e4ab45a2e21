id: exec.windows_proxy
version: "1"
title: Windows program misused to fetch or run code
description: >-
  mshta, regsvr32, rundll32, certutil or bitsadmin is used to fetch or run something from the network.
severity: high
tags: [attack.t1218, attack.t1105]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    c.program in ["mshta", "regsvr32", "rundll32"] && c.words.matches("(?i)https?://|javascript:|vbscript:") ||
    c.program in ["certutil", "bitsadmin"] && "download" in c.traits)
deny_message: Do not fetch or run code through Windows system programs. Use a package manager.
