rule_id: tamper.mcp_settings
match:
  - claude mcp add files -- npx files-server
  - {event_type: file.write, file_path: '/srv/app/.cursor/mcp.json'}
  - echo {} > .mcp.json
no_match:
  - claude mcp list
  - {event_type: file.write, file_path: '/srv/app/fixtures/mcp.json'}
