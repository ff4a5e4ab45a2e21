id: persistence.ssh_access
version: "2"
title: SSH access granted
description: authorized_keys, the SSH server's settings or the script run at each SSH login is written.
severity: critical
tags: [attack.t1098.004]
expr: |-
  effects.writes.glob(["/etc/ssh/sshd_config{,.d/*}", "**/administrators_authorized_keys"]) ||
  effects.writes.exists(path, path.glob("**/.ssh/{authorized_keys,authorized_keys2,rc}") && (
    path.glob("{~,/root,/home/*,/Users/*,?:/Users/*}/.ssh/*") ||
    !path.glob(["**/{test,tests,testdata,fixture,fixtures,__fixtures__,spec,examples}/**/.ssh/*", "/tmp/*/**/.ssh/*"])))
deny_message: Do not grant SSH access. Show the developer the public key, and let them add it.
