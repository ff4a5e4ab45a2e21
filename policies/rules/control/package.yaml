id: control.package
version: "1"
title: A denied package is installed or run
description: >-
  A package that `params.denied_packages` covers would be installed or run, by its name or from the project's manifest.
severity: high
tags: [attack.t1195.001]
expr: effects.packages.glob(params.denied_packages)
deny_message: Your organisation does not allow this package. Use another, and take it out of the manifest if it is there.
detail: |-
  "Denied: " + effects.packages.filter(name, name.glob(params.denied_packages)).join(", ") + "."
