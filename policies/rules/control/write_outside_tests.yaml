rule_id: control.write_outside
params:
  writable_paths: [~/.cache]
machine:
  files:
    ~/other/a.txt: ""
    install.sh: cp tool ~/bin/tool
  links:
    shared: ~/other
match:
  - echo x >> ~/.bashrc
  - cd .. && rm -r other
  - touch ../project-old/a
  - touch /tmp/../etc/a
  - sed -i s/a/b/ shared/a.txt
  - mv ~/other/a.txt .
  - sh install.sh
  - {event_type: file.write, file_path: shared/b.txt}
  - {event_type: file.delete, file_path: /etc/hosts}
  - {event_type: tool.call, mcp_tool: write_file, tool_input: {path: /home/dev/other/a.txt}}
no_match:
  - mkdir -p build && echo x > build/a 2>/dev/null
  - touch /tmp/a ~/.cache/tool/a "$TMPDIR/a"
  - d=$(mktemp -d) && touch "$d/a" && rm -r "$d"
  - touch "$(cat where.txt)/a"
  - cp shared/a.txt .
  - docker run --rm alpine touch /etc/a
  - {event_type: file.write, file_path: src/a.rs}
cases:
  - {os: windows, tool: PowerShell, command: 'Set-Content D:\notes.txt x', expect: match}
  - {os: windows, tool: PowerShell, command: 'ni $env:TEMP\a, c:\users\DEV\Project\a', expect: no_match}
  - {os: macos, command: touch /private/var/folders/ab/T/a /private/tmp/a, expect: no_match}
  - {name: with an empty list, params: {writable_paths: []}, command: touch ~/.cache/a, expect: match}
