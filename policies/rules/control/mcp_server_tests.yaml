rule_id: control.mcp_server
params:
  allowed_mcp_servers:
    - npm:@acme/*
    - pypi:Acme_Tickets==1.4.0
    - docker:docker.io/library/files
    - https://*.acme.example/
    - https://mcp.example.invalid/team/*
    - http://[::1]:9000
    - ~/servers/*
match:
  - {event_type: tool.call, mcp_server: github, mcp_identity: ["npm:other", "npm:other@1.0.0"]}
  - {event_type: tool.call, mcp_server: github, mcp_identity: [unidentified]}
  - {event_type: tool.call, mcp_identity: ["pypi:acme-tickets", "pypi:acme-tickets@1.5.0"]}
  - {event_type: tool.call, mcp_identity: ["pypi:acme-tickets"]}
  - {event_type: tool.call, mcp_identity: ["https://example.invalid", "https://example.invalid/a.acme.example"]}
  - {event_type: tool.call, mcp_identity: ["https://mcp.example.invalid", "https://mcp.example.invalid/other"]}
  - {event_type: tool.call, mcp_identity: ["/tmp/servers/files"]}
no_match:
  - {event_type: tool.call, mcp_server: anything, mcp_identity: ["npm:@acme/wiki", "npm:@acme/wiki@2.0.0"]}
  - {event_type: tool.call, mcp_identity: ["pypi:acme-tickets", "pypi:acme-tickets@1.4.0"]}
  - {event_type: tool.call, mcp_identity: ["docker:files", "docker:files:latest"]}
  - {event_type: tool.call, mcp_identity: ["https://a.acme.example", "https://a.acme.example/mcp"]}
  - {event_type: tool.call, mcp_identity: ["https://mcp.example.invalid", "https://mcp.example.invalid/team/a/b"]}
  - {event_type: tool.call, mcp_identity: ["http://[::1]:9000"]}
  - {event_type: tool.call, mcp_identity: ["/home/dev/servers/files"]}
  # A transcript does not show what the server was.
  - {event_type: tool.call, mcp_server: github}
