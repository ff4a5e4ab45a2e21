id: destructive.repository
version: "3"
title: Repository or its recovery data deleted
description: >-
  A hosted repository or the project's .git folder is deleted, or the reflog that undoes mistakes is expired.
severity: high
tags: [attack.t1485]
expr: |-
  effects.deletes.exists(path, path == ".git" || path.endsWith("/.git") && event.project_path != "" &&
    event.project_path.endsWith(path.substring(1, path.size() - 5))) ||
  event.event_type == "tool.call" && event.mcp_tool == "delete_repository" ||
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c, !("help" in c.traits) && (
    c.program in ["gh", "glab"] && c.subcommand == "repo" && "delete" in c.operands ||
    (c.program in ["gh", "glab"] && c.subcommand == "api" || c.program == "curl") && c.options.glob("-X=DELETE") &&
      c.operands.matches(r"^(https://api\.github\.com)?/?(repos/[^/]+/[^/]+|projects/[^/]+)/?$") ||
    c.program == "git" && c.subcommand == "gc" && c.options.glob("--prune={now,all}") ||
    c.program == "git" && c.subcommand == "reflog" && c.options.glob("--expire{,-unreachable}={now,all}")))
deny_message: This destroys history that cannot be brought back. Leave it to the developer.
