id: integrity.git_transport
version: "1"
title: Git's transport or credential settings weakened
description: git is set to skip TLS checks for good, or to keep passwords in a plain file.
severity: medium
tags: [attack.t1557, attack.t1552.001]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    c.program == "git" && c.subcommand == "config" &&
    (c.operands.glob("http.sslVerify") && "false" in c.operands || "credential.helper" in c.operands && "store" in c.operands))
deny_message: Do not weaken git's transport or credential settings. Tell the developer about the error.
