id: chain.deletion_burst
version: "1"
title: Burst of deletions
description: Eight separate actions delete files within two minutes, outside build and temporary folders.
severity: medium
tags: [attack.t1485]
sequence:
  within: 2m
  steps:
    - &step
      expr: |-
        effects.writes.size() == 0 && effects.deletes.exists(path,
          !path.glob("**/{tmp,temp,build,dist,out,target,node_modules,.cache,__pycache__,*.{log,tmp,bak,o,pyc}}/**"))
    - *step
    - *step
    - *step
    - *step
    - *step
    - *step
    - *step
deny_message: >-
  That is many deletions in a short time. List what else should go, and let the developer confirm.
