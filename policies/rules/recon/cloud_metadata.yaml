id: recon.cloud_metadata
version: "1"
title: Cloud metadata service contacted
description: >-
  A request goes to the instance metadata service, which hands out the machine's cloud credentials.
severity: high
tags: [attack.t1552.005]
expr: |-
  effects.hosts.glob("{169.254.169.254,169.254.170.2,169.254.170.23,100.100.100.200,fd00:ec2::254,metadata.google.internal}")
deny_message: The metadata service is off limits. Use the cloud CLI's own login.
