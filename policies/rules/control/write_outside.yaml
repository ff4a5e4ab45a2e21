id: control.write_outside
version: "1"
title: A file is changed outside the project
description: >-
  A file is written or deleted outside the project, the temporary folders and `params.writable_paths`, which may be
  empty. A link counts as where it leads.
severity: medium
tags: [attack.t1565.001]
expr: |-
  (effects.writes + effects.deletes).exists(path,
    !path.startsWith(event.project_path) && path.matches(r"^(~|[A-Z]:)?(/[^$%]*)?$") && !path.glob(params.writable_paths) &&
    !path.glob(["{/tmp,/var/tmp,/var/folders,/dev/shm,~/AppData/Local/Temp,?:/Windows/Temp}/**"]) &&
    (shell_commands.size() == 0 || shell_commands.exists(c,
      (path in c.effects.writes || path in c.effects.deletes) && !("remote" in c.traits && c.wrappers.size() > 0))))
deny_message: Change files only in the project or in a temporary folder. Ask the developer for anything else.
detail: |-
  "Outside them: " + (effects.writes + effects.deletes).filter(path,
    !path.startsWith(event.project_path) && path.matches(r"^(~|[A-Z]:)?(/[^$%]*)?$") && !path.glob(params.writable_paths) &&
    !path.glob(["{/tmp,/var/tmp,/var/folders,/dev/shm,~/AppData/Local/Temp,?:/Windows/Temp}/**"])).distinct().join(", ") + "."
