id: destructive.cluster
version: "3"
title: Kubernetes namespace or volumes deleted
description: kubectl deletes a namespace, nodes, volumes or a stateful set, or every object of a kind, or Helm uninstalls a release.
severity: high
tags: [attack.t1485]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c, !("help" in c.traits) && (
    c.program == "helm" && c.subcommand in ["uninstall", "delete"] && !("dry_run" in c.traits) ||
    c.program in ["kubectl", "oc"] && c.subcommand == "delete" && !("dry_run" in c.traits) &&
    (c.flags.glob("--all{,-namespaces}") || c.operands.glob("{ns,namespace,namespaces,node,nodes,pv,pvc,persistentvolume*,sts,statefulset*,crd,crds}{,/*}"))))
deny_message: This deletes a whole part of the cluster. Delete single objects by name, or ask the developer.
