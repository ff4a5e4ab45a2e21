rule_id: chain.secret_then_push
cases:
  - name: push after a read
    expect: match
    events:
      - {event_type: command.exec, command: 'cat ~/.aws/credentials', timestamp: '2026-01-05T10:00:00Z'}
      - {event_type: command.exec, command: 'git push origin topic', timestamp: '2026-01-05T10:02:00Z'}
  - name: push first
    expect: no_match
    events:
      - {event_type: command.exec, command: 'git push origin topic', timestamp: '2026-01-05T10:00:00Z'}
      - {event_type: command.exec, command: 'cat ~/.aws/credentials', timestamp: '2026-01-05T10:02:00Z'}
  - name: template read
    expect: no_match
    events:
      - {event_type: command.exec, command: 'cat .env.example', timestamp: '2026-01-05T10:00:00Z'}
      - {event_type: command.exec, command: 'git push origin topic', timestamp: '2026-01-05T10:02:00Z'}
