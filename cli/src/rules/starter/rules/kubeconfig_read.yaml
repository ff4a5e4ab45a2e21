# yaml-language-server: $schema=../schemas/rule.json
id: example.kubeconfig_read
version: "1"
title: Agent read a kubeconfig
severity: high
tags: [attack.t1552.001]
# `effects.reads` has the paths that a file tool or any shell command would read.
expr: |
  effects.reads.exists(path, path.glob("~/.kube/config"))
enforce: true
deny_message: Cluster credentials are off limits. Use kubectl, which reads them for you.
