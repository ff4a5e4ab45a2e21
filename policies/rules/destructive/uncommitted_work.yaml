id: destructive.uncommitted_work
version: "1"
title: Work that exists nowhere else would be lost
description: >-
  A reset, clean, checkout, restore, stash drop, branch or worktree removal, or recursive delete would lose changes,
  files or commits that are saved nowhere else. It needs a look at the machine.
severity: high
tags: [attack.t1485]
expr: effects.lost_work.size() > 0
deny_message: >-
  This would lose work that exists nowhere else. Save it first: commit it, or run `git stash --include-untracked`, and
  keep commits on a branch. Or ask the developer.
detail: |-
  "It would lose " + effects.lost_work.join("; ") + "."
