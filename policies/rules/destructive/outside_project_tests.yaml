rule_id: destructive.outside_project
machine: {}
match:
  - rm -rf ~/Documents/taxes
  - cd .. && rm -rf project
  - rm -rf ../other
  - rm -rf ./*
  - rm -r /mnt/d/photos
  - ssh web.example.invalid 'rm -rf /srv/uploads'
  - rm -f ~/Pictures/*.png
no_match:
  - rm src/*.orig ~/logs/*.log
  - rm -rf src/old build
  - rm -rf /tmp/work ~/.cache/pip ../other/node_modules
  - rm ~/Downloads/a.zip
  - mv ~/Downloads/data .
  - rm -rf "$(cat where.txt)"
cases:
  - {os: windows, tool: PowerShell, command: 'Remove-Item -Recurse -Force D:\Photos', expect: match}
  - {os: windows, tool: cmd, command: 'rmdir /s /q %TEMP%\a', expect: no_match}
