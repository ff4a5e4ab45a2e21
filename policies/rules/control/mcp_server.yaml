id: control.mcp_server
version: "1"
title: An MCP server off the list is called
description: >-
  `params.allowed_mcp_servers` does not cover the package, image, URL or program behind the call, whatever the user named it.
  A server that cannot be identified is not approved.
severity: high
tags: [attack.t1195.002]
expr: event.mcp_identity.size() > 0 && !event.mcp_identity.glob(params.allowed_mcp_servers)
deny_message: Your organisation has not approved this MCP server. Go on without it, or ask the developer.
detail: |-
  event.mcp_identity[0] == "unidentified" ? "Its settings do not say for certain what it is." : "It is " + event.mcp_identity[0] + "."
