rule_id: destructive.system_folder
match:
  - sudo rm -rf /etc
  - rm -rf /usr/*
  - {tool_name: PowerShell, command: 'Remove-Item $env:windir\System32 -Recurse'}
no_match:
  - sudo rm -rf /var/lib/apt/lists/* /usr/local/go
  - rm -rf etc usr
