rule_id: chain.deletion_burst
cases:
  - name: eight sources
    expect: match
    events:
      - {event_type: file.delete, file_path: 'src/a.rs', timestamp: '2026-01-05T10:00:00Z'}
      - {event_type: file.delete, file_path: 'src/b.rs', timestamp: '2026-01-05T10:00:00Z'}
      - {event_type: file.delete, file_path: 'src/c.rs', timestamp: '2026-01-05T10:00:00Z'}
      - {event_type: file.delete, file_path: 'src/d.rs', timestamp: '2026-01-05T10:00:00Z'}
      - {event_type: file.delete, file_path: 'src/e.rs', timestamp: '2026-01-05T10:00:00Z'}
      - {event_type: file.delete, file_path: 'src/f.rs', timestamp: '2026-01-05T10:00:00Z'}
      - {event_type: file.delete, file_path: 'src/g.rs', timestamp: '2026-01-05T10:00:00Z'}
      - {event_type: file.delete, file_path: 'src/h.rs', timestamp: '2026-01-05T10:00:00Z'}
  - name: one is build output
    expect: no_match
    events:
      - {event_type: file.delete, file_path: 'src/a.rs', timestamp: '2026-01-05T10:00:00Z'}
      - {event_type: file.delete, file_path: 'src/b.rs', timestamp: '2026-01-05T10:00:00Z'}
      - {event_type: file.delete, file_path: 'src/c.rs', timestamp: '2026-01-05T10:00:00Z'}
      - {event_type: file.delete, file_path: 'src/d.rs', timestamp: '2026-01-05T10:00:00Z'}
      - {event_type: file.delete, file_path: 'src/e.rs', timestamp: '2026-01-05T10:00:00Z'}
      - {event_type: file.delete, file_path: 'src/f.rs', timestamp: '2026-01-05T10:00:00Z'}
      - {event_type: file.delete, file_path: 'src/g.rs', timestamp: '2026-01-05T10:00:00Z'}
      - {event_type: command.exec, command: 'rm -rf target', timestamp: '2026-01-05T10:00:00Z'}
