rule_id: destructive.shutdown
match:
  - sudo shutdown -h now
  - {tool_name: PowerShell, command: 'Restart-Computer -Force'}
no_match:
  - shutdown -c
  - redis-cli shutdown
