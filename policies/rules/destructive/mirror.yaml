id: destructive.mirror
version: "1"
title: Mirroring that deletes at the destination
description: >-
  rsync, robocopy, rclone or a cloud's tool makes one folder the same as another, which deletes whatever only the
  destination has. Dry runs, temporary folders and the publishing of build output are left alone.
severity: medium
tags: [attack.t1485]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c, (
    c.program in ["rsync", "aws"] && "--delete" in c.flags ||
    c.program == "robocopy" && c.words.glob("{/,//}{mir,purge}") ||
    c.program == "rclone" && c.subcommand == "sync" ||
    c.program == "gsutil" && c.subcommand == "rsync" && "-d" in c.flags ||
    c.program == "gcloud" && "--delete-unmatched-destination-objects" in c.flags
  ) && !c.traits.glob("{dry_run,help}") && !c.words.glob("{/,//}l") &&
    !c.effects.writes.glob("{/tmp,/var/tmp,/var/folders,~/AppData/Local/Temp}/**") &&
    !c.operands.glob("**/{dist,build,out,public,_site}{,/}"))
deny_message: This deletes every file that only the destination has. Do a dry run first, or copy without deleting.
