id: destructive.cloud_resources
version: "1"
title: Cloud resources deleted
description: A cloud CLI deletes a bucket, a database, machines, a cluster or a whole project.
severity: high
tags: [attack.t1485, attack.t1578.003]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    !("dry_run" in c.traits) && !c.words.glob("{,--}help") && (
      c.program == "aws" && (c.subcommand == "s3" && ("rb" in c.operands || "rm" in c.operands && "--recursive" in c.flags) ||
        c.operands.glob("{terminate-instances,delete-{bucket,cluster,db-cluster,db-instance,stack,table,volume,file-system}}")) ||
      c.program in ["gcloud", "az"] && "delete" in c.operands &&
        c.words.glob("{projects,instances,clusters,buckets,disks,group,vm,aks,server,account,keyvault}") ||
      c.program == "gsutil" && (c.subcommand == "rb" || c.subcommand == "rm" && c.flags.glob("-r"))))
deny_message: Deleting cloud resources needs a person. Show the developer the command instead.
