rule_id: secrets.environment_dump
match:
  - 'printenv'
  - env > /tmp/vars
  - {tool_name: PowerShell, command: 'Get-ChildItem env:'}
no_match:
  - env CI=1 make
  - set -e
  - printenv PATH
  - env | grep PATH
