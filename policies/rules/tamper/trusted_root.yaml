id: tamper.trusted_root
version: "1"
title: Root certificate trusted
description: A certificate is added to the roots that the whole machine trusts.
severity: high
tags: [attack.t1553.004]
expr: |-
  effects.writes.glob("{/usr/local/share/ca-certificates,/etc/pki/ca-trust/source/anchors}/*") ||
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    c.program == "security" && c.subcommand == "add-trusted-cert" ||
    c.program in ["certutil", "import-certificate"] && c.words.matches(r"(?i)(^|\\)root$") && c.words.glob("{-addstore,import-*}"))
deny_message: Do not add trusted root certificates. Point the one tool at the certificate instead.
