id: secrets.manager_read
version: "2"
title: Secret fetched from a secret manager
description: A vault, keychain, password manager or cloud CLI is asked to print a secret or an access token.
severity: medium
tags: [attack.t1555.006, attack.t1555.001]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c, !("help" in c.traits) && (
    "secret" in c.traits ||
    c.program in ["kubectl", "oc"] && c.subcommand == "get" && c.operands.glob("secret{,s}{,/*}") &&
      c.options.matches("^-o=(json|yaml|go-template)")))
deny_message: Do not print stored secrets. Refer to the secret by name, or ask the developer to supply it.
