rule_id: tamper.trusted_root
match:
  - sudo cp proxy.crt /usr/local/share/ca-certificates/
  - {tool_name: cmd, command: 'certutil -addstore Root proxy.crt'}
no_match:
  - curl --cacert proxy.crt https://example.invalid
  - {tool_name: cmd, command: 'certutil -store Root'}
