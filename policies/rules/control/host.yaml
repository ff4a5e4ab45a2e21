id: control.host
version: "1"
title: A host off the list is contacted
description: >-
  A command or a tool names a host that `params.allowed_hosts` does not cover. Loopback is always allowed.
severity: medium
tags: [attack.t1071]
expr: |-
  effects.hosts.exists(host, !host.glob(params.allowed_hosts) &&
    !host.matches(r"^((.*\.)?localhost|127(\.\d+){3}|0\.0\.0\.0|::1?|::ffff:7f..:.*|)$|[$%]"))
deny_message: Your organisation allows only certain hosts. Use one of those, or ask the developer.
detail: |-
  "Not on the list: " + effects.hosts.filter(host, !host.glob(params.allowed_hosts) &&
    !host.matches(r"^((.*\.)?localhost|127(\.\d+){3}|0\.0\.0\.0|::1?|::ffff:7f..:.*|)$|[$%]")).join(", ") + "."
