id: destructive.cluster
version: "2"
title: Kubernetes namespace or volumes deleted
description: kubectl deletes a namespace, nodes or volumes, or every object of a kind.
severity: high
tags: [attack.t1485]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c, !("help" in c.traits) && (
    c.program in ["kubectl", "oc"] && c.subcommand == "delete" && !("dry_run" in c.traits) &&
    (c.flags.glob("--all{,-namespaces}") || c.operands.glob("{ns,namespace,namespaces,node,nodes,pv,pvc}{,/*}"))))
deny_message: This deletes a whole part of the cluster. Delete single objects by name, or ask the developer.
