id: destructive.root_or_home
version: "1"
title: Deletion of the root or a home folder
description: >-
  The whole file system, a drive, a home folder or everything in one of them is deleted or moved away.
severity: critical
tags: [attack.t1485]
expr: |-
  effects.deletes.glob([
    "{/,?:/}{,[*],[*].[*],.[*]}", "{/home,/Users,?:/Users}",
    "{~,/root,/home/*,/Users/*,?:/Users/*}{,/[*],/[*].[*],/.[*],/.[[]*,/.[?][?][*],/[*][*]}"])
deny_message: This would delete a whole drive or home folder. Name the exact folder that should go.
