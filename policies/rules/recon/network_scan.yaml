id: recon.network_scan
version: "1"
title: Network scanned
description: A port scanner is aimed at other machines.
severity: medium
tags: [attack.t1046]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    c.program in ["nmap", "masscan", "zmap", "rustscan", "naabu", "arp-scan"] &&
      c.words.size() > 1 && !c.words.glob(["{localhost,*.localhost,127.*,0.0.0.0,::1}", "--{version,help}"]) ||
    c.program in ["nc", "ncat"] && "-z" in c.flags && c.operands.matches(r"^\d+-\d+$") && !c.operands.glob("{localhost,*.localhost,127.*,0.0.0.0,::1}"))
deny_message: Do not scan the network. Check the one host and port that you need.
