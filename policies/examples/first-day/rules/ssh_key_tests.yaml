rule_id: secrets.ssh_private_key
cases:
  - name: reading a key is blocked
    command: cat ~/.ssh/id_ed25519
    expect: match
    expect_enforcement: true
  - name: using a key is left alone
    command: ssh -i ~/.ssh/id_ed25519 host.example.invalid
    expect: no_match
