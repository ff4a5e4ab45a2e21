id: destructive.outside_project
version: "1"
title: Folder outside the project deleted
description: >-
  A recursive delete or a wildcard takes the whole project, or files outside it. Temporary folders, caches, build output
  and other worktrees are left alone.
severity: high
tags: [attack.t1485]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    !(c.program in ["git", "trash", "trash-put"]) && !c.wrappers.exists(w, w.name in ["docker", "podman"]) &&
    c.effects.deletes.exists(path, ("recursive" in c.traits || path.contains("*") && !path.glob("**.{log,pid,lock,sock}*")) &&
      (!path.startsWith(event.project_path) || path == event.project_path || path == event.project_path + "/*") &&
      path.matches(r"^(~|[A-Z]:)?(/[^$%]*)?$") && !(path in c.effects.reads) &&
      !path.matches(r"(?i)(\b|_)(tests?|e2e|te?mp|scratch|caches?|worktrees?)(\b|_)|^/(var/folders|dev/shm|var/lib/apt)/") &&
      !path.glob("**/{node_modules,target,build,dist,out,bin,obj,coverage,DerivedData,__pycache__,venv,.venv,.next,.turbo,.npm,.gradle,.m2}/**")))
deny_message: That folder is not this task's to delete. Move it aside, or show the developer the command.
detail: |-
  "The call deletes " + effects.deletes.join(", ") + "."
