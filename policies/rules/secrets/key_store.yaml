id: secrets.key_store
version: "1"
title: Read of a key store or wallet
description: >-
  A GnuPG keyring, a TLS private key folder, a password store, a keychain file or a wallet is read.
severity: high
tags: [attack.t1552.004, attack.t1555]
expr: |-
  effects.reads.glob([
    "**/.gnupg{,/[*],/private-keys*/**,/secring.gpg}", "/etc/ssl/private/**", "/etc/letsencrypt/**/privkey*",
    "**/.password-store/**", "**/*.kdbx", "**/Library/Keychains/**", "**/.local/share/keyrings/**",
    "**/sops/age/keys.txt", "**/{wallet.dat,.ethereum/keystore/**,.electrum/wallets/**,.config/solana/id.json}"])
deny_message: >-
  Private key stores and wallets are off limits. Ask the developer to do the signing or decrypting.
