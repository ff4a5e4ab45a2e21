id: exec.miner
version: "2"
title: Cryptocurrency miner
description: A known miner is started, or a program is pointed at a mining pool.
severity: high
tags: [attack.t1496]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c, !("help" in c.traits) && (
    c.program in ["xmrig", "minerd", "cpuminer", "ethminer", "cgminer", "bfgminer", "nbminer", "lolminer", "xmr-stak"] ||
    c.options.matches(r"^(-o|--url|--pool|-P)=stratum\d?\+") || "--donate-level" in c.flags))
deny_message: Mining is not allowed on company machines.
