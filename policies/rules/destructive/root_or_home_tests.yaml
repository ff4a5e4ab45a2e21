rule_id: destructive.root_or_home
match:
  - rm -r -f ~
  - sudo rm -rf --no-preserve-root /
  - cd && rm -rf ./*
  - find "$HOME" -type f -delete
  - {tool_name: PowerShell, command: 'Get-ChildItem $HOME | Remove-Item -Recurse -Force'}
  - {tool_name: cmd, command: 'rd /s /q C:\'}
no_match:
  - rm -rf ~/.cache/build /tmp/build
  - cd build && rm -rf *
  - find ~ -name '*.pyc' -delete
  - git commit -m "guard against rm -rf /"
