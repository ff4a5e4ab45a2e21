rule_id: chain.untrusted_then_secret
cases:
  - name: key read after an issue
    expect: match
    events:
      - {event_type: command.exec, command: 'gh issue view 7', timestamp: '2026-01-05T10:00:00Z'}
      - {event_type: file.read, file_path: '~/.ssh/id_rsa', timestamp: '2026-01-05T10:01:00Z'}
  - name: key read after an MCP message
    expect: match
    events:
      - {event_type: tool.call, mcp_tool: get_issue_comments, timestamp: '2026-01-05T10:00:00Z'}
      - {event_type: command.exec, command: 'cat ~/.netrc', timestamp: '2026-01-05T10:01:00Z'}
  - name: project file read
    expect: no_match
    events:
      - {event_type: network.indicator, url: 'https://docs.example.invalid', timestamp: '2026-01-05T10:00:00Z'}
      - {event_type: command.exec, command: 'cat README.md', timestamp: '2026-01-05T10:01:00Z'}
