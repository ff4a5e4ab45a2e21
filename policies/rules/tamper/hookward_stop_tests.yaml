rule_id: tamper.hookward_stop
match:
  - sudo systemctl disable --now hookward
  - hookward hook uninstall --agent all
  - sudo launchctl bootout system/dev.hookward.agent
  - kill $(pgrep hookward)
  - {tool_name: PowerShell, command: 'Stop-Service Hookward'}
no_match:
  - systemctl status hookward
  - hookward hook status
  - hookward hook uninstall --dry-run
