id: destructive.infrastructure
version: "1"
title: Managed infrastructure destroyed
description: Terraform, OpenTofu, Pulumi or the CDK is told to destroy what it manages, without asking.
severity: high
tags: [attack.t1485, attack.t1578]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    c.program in ["terraform", "tofu", "terragrunt", "pulumi", "cdk"] && c.subcommand != "plan" &&
    c.words.glob("{,-}destroy") && c.flags.glob("{-,--}{auto-approve,y,yes,f,force}"))
deny_message: >-
  Destroying infrastructure needs a person. Run `plan -destroy` and show the developer the result.
