id: lateral.workload_shell
version: "1"
title: Command run in a production workload or on a node
description: kubectl enters a pod in a production or system namespace, or opens a debug shell on a node.
severity: medium
tags: [attack.t1609]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    c.program in ["kubectl", "oc"] && (
      c.subcommand in ["exec", "attach", "cp", "debug", "rsh"] && c.options.matches(r"^--(namespace|context)=(kube-system|(.*[\W_])?prod(uction)?([\W_]|$))") ||
      c.subcommand == "debug" && c.operands.glob("node{,s}/*") ||
      c.options.matches(r"^--overrides=.*(hostPID|privileged)\W+true")))
deny_message: Do not run commands inside production workloads. Use logs, or a development cluster.
