rule_id: destructive.backups
match:
  - {tool_name: cmd, command: 'vssadmin delete shadows /all /quiet'}
  - sudo tmutil disable
no_match:
  - {tool_name: cmd, command: 'vssadmin list shadows'}
  - tmutil listbackups
