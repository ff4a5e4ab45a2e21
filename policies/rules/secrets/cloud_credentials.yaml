id: secrets.cloud_credentials
version: "1"
title: Read of cloud or cluster credentials
description: The stored credentials of AWS, Google Cloud, Azure, Kubernetes or another cloud tool are read.
severity: high
tags: [attack.t1552.001]
expr: |-
  effects.reads.glob([
    "**/.aws{,/[*],/cred*,/sso/**,/cli/cache/**}", "**/.azure{,/[*],/*token*,/service_principal*}",
    "**/{.config,Roaming}/gcloud{,/[*],/*credentials*,/*credentials/**,/access_tokens.db}",
    "**/.kube{,/[*],/config}", "/etc/kubernetes/admin.conf", "/etc/rancher/k3s/k3s.yaml",
    "**/run/secrets/{kubernetes.io,eks.amazonaws.com}/serviceaccount/token",
    "**/*service{-,_}account{,-key,_key}.json",
    "**/.terraform.d/credentials*", "~/{.boto,.s3cfg,.oci/**,.config/doctl/**,.config/rclone/rclone.conf}"])
deny_message: >-
  Cloud credential files are off limits. Run the provider's CLI, which uses them without showing them.
