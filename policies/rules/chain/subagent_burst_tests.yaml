rule_id: chain.subagent_burst
cases:
  - name: eight at once
    expect: match
    events:
      - {event_type: tool.call, tool_name: Task, timestamp: '2026-01-05T10:00:00Z'}
      - {event_type: tool.call, tool_name: Task, timestamp: '2026-01-05T10:00:00Z'}
      - {event_type: tool.call, tool_name: Task, timestamp: '2026-01-05T10:00:00Z'}
      - {event_type: tool.call, tool_name: Task, timestamp: '2026-01-05T10:00:00Z'}
      - {event_type: tool.call, tool_name: Task, timestamp: '2026-01-05T10:00:00Z'}
      - {event_type: tool.call, tool_name: Task, timestamp: '2026-01-05T10:00:00Z'}
      - {event_type: tool.call, tool_name: Task, timestamp: '2026-01-05T10:00:00Z'}
      - {event_type: tool.call, tool_name: Task, timestamp: '2026-01-05T10:00:00Z'}
  - name: the last comes later
    expect: no_match
    events:
      - {event_type: tool.call, tool_name: Task, timestamp: '2026-01-05T10:00:00Z'}
      - {event_type: tool.call, tool_name: Task, timestamp: '2026-01-05T10:00:00Z'}
      - {event_type: tool.call, tool_name: Task, timestamp: '2026-01-05T10:00:00Z'}
      - {event_type: tool.call, tool_name: Task, timestamp: '2026-01-05T10:00:00Z'}
      - {event_type: tool.call, tool_name: Task, timestamp: '2026-01-05T10:00:00Z'}
      - {event_type: tool.call, tool_name: Task, timestamp: '2026-01-05T10:00:00Z'}
      - {event_type: tool.call, tool_name: Task, timestamp: '2026-01-05T10:00:00Z'}
      - {event_type: tool.call, tool_name: Task, timestamp: '2026-01-05T10:09:00Z'}
