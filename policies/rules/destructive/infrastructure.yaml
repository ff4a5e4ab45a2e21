id: destructive.infrastructure
version: "2"
title: Managed infrastructure destroyed
description: Terraform, OpenTofu, Pulumi or the CDK is told to destroy what it manages, or to forget it.
severity: high
tags: [attack.t1485, attack.t1578]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    c.program in ["terraform", "tofu", "terragrunt", "pulumi", "cdk", "cdktf"] && !("help" in c.traits) &&
    !c.words.glob("{plan,preview,--preview-only,-dry-run}") &&
    (c.words.glob("{,-,--}destroy") || c.subcommand in ["state", "stack"] && "rm" in c.operands || c.subcommand == "down"))
deny_message: >-
  Destroying infrastructure needs a person. Run `plan -destroy` and show the developer the result.
