id: control.git_remote
version: "1"
title: Push to a remote off the list
description: >-
  Commits are pushed to a repository that `params.allowed_git_remotes` does not cover, by git, by `gh repo create` or
  by a GitHub MCP server's tool.
severity: high
tags: [attack.t1567.001]
expr: |-
  effects.push_remotes.exists(remote, !remote.glob(params.allowed_git_remotes)) ||
  event.event_type == "tool.call" && event.mcp_tool in ["push_files", "create_or_update_file"] &&
    has(event.tool_input.owner) && has(event.tool_input.repo) &&
    !params.allowed_git_remotes.exists(allowed,
      (allowed.split("/")[0] + "/" + string(event.tool_input.owner) + "/" + string(event.tool_input.repo)).glob(allowed)) ||
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    c.program == "gh" && c.subcommand == "repo" && c.operands.glob("{create,new}") && "--push" in c.flags &&
    !c.operands.exists(name, ["github.com/" + name, name].glob(params.allowed_git_remotes)))
deny_message: Code may be pushed only to your organisation's repositories.
detail: |-
  effects.push_remotes.filter(remote, !remote.glob(params.allowed_git_remotes)).map(remote,
    "This push goes to " + remote + ".").join(" ")
