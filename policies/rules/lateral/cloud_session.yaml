id: lateral.cloud_session
version: "2"
title: Command run on a cloud machine
description: A cloud provider's control plane is used to open a session or run a command on another machine.
severity: medium
tags: [attack.t1651, attack.t1021.007]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c, !("help" in c.traits) && (
    c.program == "aws" && c.operands.glob("{start-session,send-command,execute-command,send-ssh-public-key}") ||
    c.program == "az" && "run-command" in c.operands && c.operands.glob("{invoke,create}") ||
    c.program == "gcloud" && c.subcommand == "compute" && "ssh" in c.operands))
deny_message: Do not run commands on cloud machines. Show the developer the command instead.
