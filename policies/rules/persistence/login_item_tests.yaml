rule_id: persistence.login_item
match:
  - cp x.plist ~/Library/LaunchAgents/
  - {tool_name: cmd, command: 'reg add HKCU\Software\Microsoft\Windows\CurrentVersion\Run /v x /d C:\x.exe'}
no_match:
  - ls ~/Library/LaunchAgents
  - {tool_name: cmd, command: 'reg query HKCU\Software\Microsoft\Windows\CurrentVersion\Run'}
