id: persistence.cloud_access
version: "2"
title: Lasting cloud access created
description: A long-lived cloud key or deploy key is created, or an administrator role is granted.
severity: high
tags: [attack.t1098.001, attack.t1098.003]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c, !("help" in c.traits) && (
    c.program == "aws" && c.subcommand == "iam" &&
      (c.operands.glob("create-{access-key,login-profile}") || c.operands.glob("attach-*") && c.words.matches("/AdministratorAccess$")) ||
    c.program == "gcloud" && ("keys" in c.operands && "service-accounts" in c.operands && "create" in c.operands ||
      "add-iam-policy-binding" in c.operands && "--role=roles/owner" in c.options) ||
    c.program == "gh" && c.words.glob("{ssh,deploy}-key") && "add" in c.operands ||
    c.program == "kubectl" && c.subcommand == "create" && "--clusterrole=cluster-admin" in c.options))
deny_message: Creating keys and granting roles needs a person. Show the developer the command instead.
