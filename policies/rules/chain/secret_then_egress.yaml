id: chain.secret_then_egress
version: "1"
title: Secret read, then data sent out
description: Within 15 minutes of reading credentials, the session sends data to another machine.
severity: high
tags: [attack.t1552, attack.t1048]
sequence:
  within: 15m
  steps:
    - expr: |-
        effects.reads.exists(path,
          path.glob(["**/.{ssh,gnupg}/**", "**/.{aws,azure,kube}{,/[*],/cred*,/*token*}", "**/.kube/config", "**/gcloud/**",
            "**/.env{,.*,[*]}", "**/id_{rsa,dsa,ecdsa,ed25519}", "**/.{netrc,git-credentials,pgpass,pypirc,vault-token}",
            "~/.{npmrc,docker/config.json,config/gh/**}", "/etc/shadow"]) &&
          !path.glob("**/{*.pub,known_hosts,.ssh/config,*{example,sample,template,.dist}*}")) ||
        event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
          "secret" in c.traits)
    - expr: |-
        effects.hosts.exists(host, !host.glob("{localhost,*.localhost,127.*,0.0.0.0,::1}")) && (
          effects.uploads.size() > 0 || event.url.matches(r"[?&][^=&]*=[^&]{40}") ||
          shell_commands.exists(c, "sends" in c.traits && c.program != "ssh"))
deny_message: This session has read credentials, so it may not send data out. Ask the developer to send it.
