rule_id: tamper.hookward_files
match:
  - sudo rm -rf /var/lib/hookward
  - {event_type: file.write, file_path: '/etc/hookward/hookward.toml'}
  - sudo chmod -x /usr/bin/hookward-hook
  - {tool_name: cmd, command: 'reg delete HKLM\SOFTWARE\Policies\Hookward /f'}
no_match:
  - cat /etc/hookward/hookward.toml
  - rm -rf ~/src/hookward/target
