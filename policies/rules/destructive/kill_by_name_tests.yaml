rule_id: destructive.kill_by_name
match:
  - pkill -9 node
  - killall python3
  - taskkill //F //IM node.exe
  - {tool_name: PowerShell, command: 'Get-Process node | Stop-Process -Force'}
  - pm2 delete all
no_match:
  - pm2 stop web
  - pkill -f 'node server.js'
  - taskkill //F //PID 4242
  - {tool_name: PowerShell, command: 'Get-Process node | Select-Object Id'}
