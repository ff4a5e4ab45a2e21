rule_id: secrets.env_file
cases:
  - name: reading .env is only recorded
    command: cat .env
    expect: match
    expect_enforcement: false
