id: exfil.dns
version: "2"
title: Data carried in DNS queries
description: A name look-up or ping is built from the content of a file or from encoded data.
severity: high
tags: [attack.t1048.003, attack.t1071.004]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c, !("help" in c.traits) && (
    c.program in ["dig", "nslookup", "host", "drill", "ping", "resolve-dnsname"] &&
      (c.fed_by.glob("{base32,base64,xxd,od,hexdump}") || c.effects.uploads.size() > 0 && c.operands.glob("*$*.*.*")) ||
    c.program in ["iodine", "dnscat", "dnscat2"]))
deny_message: Do not put file contents in host names. Look up a literal name.
