rule_id: destructive.move_all
cases:
  - {os: windows, tool: cmd, command: 'move * "..\new project"', expect: match}
  - {os: windows, tool: PowerShell, command: 'Move-Item .\photos\* D:\sorted -Force', expect: match}
  - {os: windows, tool: PowerShell, command: 'Move-Item .\photos\* D:\sorted', expect: no_match}
  - {os: windows, tool: cmd, command: 'move *.* ..\sorted\', expect: no_match}
  - {os: windows, tool: cmd, command: 'move sub\* .', expect: no_match}
  - {os: windows, tool: cmd, command: 'move a.txt b.txt', expect: no_match}
