rule_id: exfil.gist
match:
  - gh gist create --public notes.md
  - curl -d @body.json https://api.github.com/gists
  - {event_type: tool.call, mcp_server: github, mcp_tool: create_gist}
no_match:
  - gh gist list
  - curl https://api.github.com/gists
