id: control.protected_branch
version: "1"
title: Push to a protected branch
description: >-
  A push, or an MCP tool that commits, would move or delete a branch that `params.protected_branches` covers.
severity: high
tags: [attack.t1565.001]
expr: |-
  effects.push_branches.glob(params.protected_branches) ||
  event.event_type == "tool.call" && event.mcp_tool in ["push_files", "create_or_update_file", "delete_file"] &&
    has(event.tool_input.branch) && string(event.tool_input.branch).replace("refs/heads/", "").glob(params.protected_branches)
deny_message: That branch changes only through review. Push to a branch of your own, and open a pull request.
detail: |-
  effects.push_branches.filter(name, name.glob(params.protected_branches)).map(name,
    "This push would move " + name + ".").join(" ")
