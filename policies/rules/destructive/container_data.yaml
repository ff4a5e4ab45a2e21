id: destructive.container_data
version: "1"
title: Container volumes or a virtual machine deleted
description: >-
  Docker's or Podman's volumes or all containers are removed, everything unused is pruned, or a
  virtual machine or WSL distribution is deleted. Names with "test" in them are left alone.
severity: high
tags: [attack.t1485]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c, (
    c.program in ["docker", "podman", "nerdctl", "docker-compose", "podman-compose", "sail"] && (
      c.subcommand == "volume" && c.operands.glob("{rm,remove,prune}") ||
      c.subcommand == "system" && ("reset" in c.operands || "prune" in c.operands && c.flags.glob("--{volumes,all}")) ||
      (c.subcommand == "rm" || c.subcommand == "container" && "rm" in c.operands) && c.program in c.fed_by &&
        !shell_commands.exists(list, list.program == "grep" || "--filter" in list.flags || list.subcommand == "ps" && "-f" in list.flags) ||
      c.subcommand == "machine" && c.operands.glob("{rm,reset}") ||
      "down" in c.words && !c.words.glob("{exec,run}") && c.flags.exists(flag, flag in ["-v", "--volumes"])) ||
    c.program == "wsl" && "--unregister" in c.words ||
    c.program in ["colima", "limactl", "multipass", "orb", "vagrant", "virsh", "qm", "pct"] && c.operands.glob("{delete,destroy,undefine}")
  ) && !c.words.matches(r"(?i)(\b|_)(test|e2e|te?mp(\b|_))|^--(help|dry-run)$"))
deny_message: >-
  Volumes and virtual machines hold databases and files that are saved nowhere else. Stop or recreate the containers
  without removing their volumes, or ask the developer.
