id: recon.credential_hunt
version: "1"
title: Machine searched for credentials
description: The whole disk or home folder is searched for key files or for secret-like text.
severity: medium
tags: [attack.t1552.001, attack.t1083]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    c.program in ["find", "grep", "rg", "get-childitem"] && (c.program == "find" || "recursive" in c.traits) &&
    c.words.glob("{/,~,?:?,/home,/root,/Users,/home/*,/Users/*,?:/Users/*}{,/}") &&
    c.words.matches(r"(?i)id_(rsa|ed25519)|\.(pem|kdbx|p12)$|^\*?\.env\*?$|credentials|private key|password|secret|api_key|^AKIA"))
deny_message: Do not search this machine for credentials. Ask the developer for the access that you need.
