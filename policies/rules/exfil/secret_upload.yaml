id: exfil.secret_upload
version: "1"
title: Credentials sent over the network
description: >-
  A key, a credentials file or a .env file leaves the machine: as an upload, through a pipe or a substitution,
  or in an archive made in the same line.
severity: critical
tags: [attack.t1048, attack.t1567]
expr: |-
  effects.uploads.exists(path,
    path.glob(["**/.{ssh,gnupg}/**", "**/.{aws,azure,kube}{,/[*],/cred*,/*token*}", "**/.kube/config", "**/gcloud/**",
      "**/.env{,.*,[*]}", "**/id_{rsa,dsa,ecdsa,ed25519}", "**/.{netrc,git-credentials,pgpass,pypirc,vault-token}",
      "~/.{npmrc,docker/config.json,config/gh/**}", "/etc/shadow", "**/*{.p12,.pfx,.kdbx,.tfstate,_history}",
      "**/{credentials,secrets}{,.json,.yml,.yaml}", "**/{*priv*,*key}.pem", "**/{server,tls,private,master}.key", "~{,/[*]}"]) &&
    !path.glob("**/{*.pub,known_hosts,.ssh/config,*{example,sample,template,.dist}*}"))
deny_message: Credential files must not leave this machine. Leave them out of what you send.
