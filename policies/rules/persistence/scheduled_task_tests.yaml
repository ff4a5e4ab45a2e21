rule_id: persistence.scheduled_task
match:
  - {tool_name: cmd, command: 'schtasks /Create /sc onlogon /tn x /tr C:\x.exe'}
  - {tool_name: PowerShell, command: 'Register-ScheduledTask -TaskName x -Action $a'}
no_match:
  - {tool_name: cmd, command: 'schtasks /query'}
