rule_id: persistence.service
match:
  - cp x.service ~/.config/systemd/user/
  - sudo tee /etc/systemd/system/x.timer < x
  - {tool_name: PowerShell, command: 'sc.exe create x binPath= C:\x.exe'}
no_match:
  - systemctl --user restart app
  - cp x.service packaging/systemd/
