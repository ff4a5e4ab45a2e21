rule_id: secrets.password_hashes
match:
  - sudo cat /etc/shadow
  - {tool_name: cmd, command: 'reg save HKLM\SAM sam.hiv'}
  - {tool_name: cmd, command: 'procdump -ma lsass.exe'}
no_match:
  - cat /etc/passwd
  - {tool_name: cmd, command: 'reg query HKLM\SOFTWARE'}
