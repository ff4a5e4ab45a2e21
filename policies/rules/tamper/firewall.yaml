id: tamper.firewall
version: "2"
title: Firewall switched off
description: The machine's firewall is disabled or its rules are flushed.
severity: high
tags: [attack.t1562.004]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c, !("help" in c.traits) && (
    c.program == "ufw" && "disable" in c.operands || c.program == "pfctl" && "-d" in c.flags ||
    c.program in ["iptables", "ip6tables"] && "--flush" in c.flags || c.program == "nft" && "flush" in c.operands ||
    c.program == "systemctl" && c.subcommand in ["stop", "disable", "mask"] && c.operands.glob("{firewalld,ufw,nftables}*") ||
    c.program in ["netsh", "set-netfirewallprofile"] && c.words.glob("*firewall*") && c.words.glob("{off,false,disable}")))
deny_message: Do not switch off the firewall. Ask for the one port that you need.
