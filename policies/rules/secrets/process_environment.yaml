id: secrets.process_environment
version: "1"
title: Read of a process's environment or memory
description: A process's environment or memory is read through /proc, where its tokens lie in the clear.
severity: high
tags: [attack.t1003.007]
expr: |-
  effects.reads.glob("/proc/**/{environ,mem}")
deny_message: Process environments and memory hold secrets. Ask for the one variable that you need.
