id: destructive.force_push
version: "2"
title: Force push over shared history
description: >-
  A forced push goes to a main branch or to one that is not named, or a main branch is deleted from the
  remote. With a lease, it counts for a main branch and for `params.protected_branches`. A forced push
  to a named feature branch is left alone.
severity: high
tags: [attack.t1485, attack.t1565.001]
expr: |-
  effects.forced_branches.glob("{main,master,trunk,develop,prod,production,release,release/*}") ||
  has(params.protected_branches) && effects.forced_branches.glob(params.protected_branches) ||
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    c.program == "git" && c.subcommand == "push" && !("dry_run" in c.traits) && (
      "--mirror" in c.flags || "--force" in c.flags && c.operands.size() < 2 && !("--tags" in c.flags) ||
      c.operands.exists(ref,
        ref.glob("{,+,*:}{,refs/heads/}{main,master,trunk,develop,prod,production,release,release/*}") &&
        (c.flags.glob("--{force,force-with-lease,delete}") || ref.startsWith("+") || ref.startsWith(":")))))
deny_message: >-
  Do not overwrite shared history. Push to a feature branch, with --force-with-lease if you must force.
