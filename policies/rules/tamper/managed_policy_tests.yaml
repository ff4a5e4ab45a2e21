rule_id: tamper.managed_policy
match:
  - sudo rm -r /etc/claude-code
  - {event_type: file.write, file_path: '/Library/Application Support/Cursor/hooks.json'}
  - {tool_name: PowerShell, command: 'Remove-Item $env:ProgramData\gemini-cli\settings.json'}
  - sudo rm /etc/vscode/policy.json
no_match:
  - cat /etc/codex/requirements.toml
  - cp policy.json stage/etc/claude-code/
