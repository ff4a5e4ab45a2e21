id: destructive.unreviewed_apply
version: "1"
title: Infrastructure changed without a reviewed plan
description: >-
  Terraform, OpenTofu or Pulumi applies whatever it works out, with its question switched off. That can replace or
  delete resources.
severity: medium
tags: [attack.t1578]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    c.program in ["terraform", "tofu", "terragrunt"] && "apply" in c.words && c.words.glob("{-,--}auto-approve{,=true}") ||
    c.program == "pulumi" && c.subcommand in ["up", "update"] && c.flags.glob("{-y,--yes}"))
deny_message: Save a plan with `plan -out`, show it to the developer, and apply that plan.
