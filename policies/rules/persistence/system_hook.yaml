id: persistence.system_hook
version: "2"
title: Code injected into every process or login
description: >-
  The loader's preload list or the PAM settings are written, or a kernel module is loaded from a file.
severity: critical
tags: [attack.t1574.006, attack.t1556.003, attack.t1547.006]
expr: |-
  effects.writes.glob("/etc/{ld.so.preload,pam.d/*}") ||
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c, !("help" in c.traits) && (
    c.program in ["insmod", "kextload"]))
deny_message: Do not change how the system loads programs or checks logins.
