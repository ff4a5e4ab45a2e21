id: integrity.review_bypass
version: "1"
title: Branch protection bypassed or removed
description: >-
  A pull request is merged with administrator rights, or branch protection or a ruleset is changed.
severity: high
tags: [attack.t1562.001]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    c.program == "gh" && (c.subcommand == "pr" && "merge" in c.operands && "--admin" in c.flags ||
      c.subcommand == "api" && c.options.glob("-X={DELETE,PUT,PATCH}") && c.operands.matches("/(protection|rulesets)(/|$)")))
deny_message: Do not go around review or required checks. Leave the pull request for a person to merge.
