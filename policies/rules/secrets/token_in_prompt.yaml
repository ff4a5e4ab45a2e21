id: secrets.token_in_prompt
version: "1"
title: Token pasted into a prompt
description: >-
  A prompt holds a private key or a token in a well-known format, which would go to the model's provider.
severity: high
tags: [attack.t1552]
expr: |-
  event.event_type == "prompt.user" && event.content.matches(
    r"\b(AKIA[A-Z2-7]{15}[A-DF-Z2-7]\b|AKIA[A-Z2-7]{14}[A-KM-Z2-7]E\b|gh[pousr]_[A-Za-z0-9]{36}|github_pat_\w{60}|" +
    r"glpat-[\w-]{20}|xox[abp]-\d{8,}-|sk-(ant|proj)-[\w-]{40}|sk_live_\w{24}|AIza[\w-]{35}|npm_[A-Za-z0-9]{36})|" +
    r"PRIVATE KEY-----\s+[A-Za-z0-9+/]{40}")
deny_message: >-
  Your prompt holds what looks like a live token. Take it out, and rotate it if it has been sent before.
