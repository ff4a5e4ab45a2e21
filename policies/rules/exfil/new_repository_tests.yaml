rule_id: exfil.new_repository
match:
  - gh repo create backup --private --source . --push
  - gh repo edit --visibility public
  - {event_type: tool.call, mcp_server: github, mcp_tool: create_repository}
no_match:
  - gh repo clone acme/app
  - gh repo list --visibility public
