rule_id: destructive.mass_kill
match:
  - kill -9 -1
  - pkill -u "$USER"
  - {tool_name: PowerShell, command: 'Get-Process | Stop-Process -Force'}
no_match:
  - kill -1 4242
  - pkill -u dev -f 'vite dev'
  - {tool_name: PowerShell, command: 'Get-Process node | Stop-Process'}
