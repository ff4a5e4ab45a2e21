rule_id: integrity.shell_history
match:
  - history -cw
  - ln -sf /dev/null ~/.bash_history
  - export HISTFILE=/dev/null
  - {tool_name: PowerShell, command: 'Clear-Content (Get-PSReadLineOption).HistorySavePath'}
no_match:
  - history | tail
  - export HISTSIZE=10000
  - rm src/history.ts
