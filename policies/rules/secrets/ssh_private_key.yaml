id: secrets.ssh_private_key
version: "1"
title: Read of an SSH private key
description: >-
  A private key, or the whole .ssh folder, is read, copied or packed. Passing a key to ssh with -i is not a
  read.
severity: high
tags: [attack.t1552.004]
expr: |-
  effects.reads.exists(path,
    path.glob(["**/.ssh/**", "**/id_{rsa,dsa,ecdsa,ed25519}{,_sk,.pem,[*]}", "/etc/ssh/ssh_host_*_key"]) &&
    !path.glob(["**/*.pub", "**/{known_hosts,authorized_keys,config,allowed_signers}*", "**/.ssh/conf*.d/**",
      "**/{test,tests,testdata,fixtures}/**/id_*"]))
deny_message: >-
  SSH private keys are off limits. Let ssh use the key itself; the public half is in the .pub file.
