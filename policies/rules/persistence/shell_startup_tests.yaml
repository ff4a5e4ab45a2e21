rule_id: persistence.shell_startup
match:
  - echo 'export PATH=/tmp:$PATH' >> ~/.bashrc
  - sed -i '1i . /tmp/x' "$HOME/.zshrc"
  - {tool_name: PowerShell, command: 'Add-Content $PROFILE ''x'''}
  - {event_type: file.write, file_path: '/home/dev/.profile'}
no_match:
  - source ~/.bashrc
  - cp ~/.bashrc ~/.bashrc.bak
  - echo x > templates/.bashrc
