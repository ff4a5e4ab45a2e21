id: secrets.token_in_command
version: "1"
title: Token written into a command
description: A command line holds a private key or a token in a well-known format.
severity: high
tags: [attack.t1552]
expr: |-
  event.event_type == "command.exec" && event.command.matches(
    r"\b(AKIA[A-Z2-7]{15}[A-DF-Z2-7]\b|AKIA[A-Z2-7]{14}[A-KM-Z2-7]E\b|gh[pousr]_[A-Za-z0-9]{36}|github_pat_\w{60}|" +
    r"glpat-[\w-]{20}|xox[abp]-\d{8,}-|sk-(ant|proj)-[\w-]{40}|sk_live_\w{24}|AIza[\w-]{35}|npm_[A-Za-z0-9]{36})|" +
    r"PRIVATE KEY-----\s+[A-Za-z0-9+/]{40}")
deny_message: >-
  Do not put tokens in command lines, where logs keep them. Pass them through an environment variable.
