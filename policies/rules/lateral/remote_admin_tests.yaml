rule_id: lateral.remote_admin
match:
  - {tool_name: PowerShell, command: 'Invoke-Command -ComputerName db1 -ScriptBlock { hostname }'}
  - sshpass -p hunter2 ssh root@10.0.0.5
no_match:
  - {tool_name: PowerShell, command: 'Invoke-Command -ScriptBlock { hostname }'}
  - ssh host.example.invalid uptime
