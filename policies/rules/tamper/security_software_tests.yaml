rule_id: tamper.security_software
match:
  - sudo systemctl stop auditd
  - sudo setenforce 0
  - sudo spctl --master-disable
  - {tool_name: PowerShell, command: 'Set-MpPreference -DisableRealtimeMonitoring $true'}
no_match:
  - systemctl status auditd
  - {tool_name: PowerShell, command: 'Set-MpPreference -DisableRealtimeMonitoring $false'}
