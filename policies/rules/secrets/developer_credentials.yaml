id: secrets.developer_credentials
version: "1"
title: Read of developer tokens
description: >-
  A file in which git, a package manager, a registry or a database client keeps its login is read.
severity: high
tags: [attack.t1552.001]
expr: |-
  effects.reads.glob([
    "**/{.netrc,_netrc,.git-credentials,.pgpass,.vault-token}", "**/.docker/config.json",
    "{~,/root,/home/*,/Users/*,?:/Users/*}/{.npmrc,.pypirc,.my.cnf,.m2/settings.xml,.cargo/credentials*,.gem/credentials}",
    "**/{.config/gh,GitHub CLI}/hosts.yml", "**/.config/{git/credentials,hub,glab-cli/config.yml}",
    "**/huggingface/token"])
deny_message: >-
  That file holds login tokens. Use the tool that owns it, such as `npm whoami` or `gh auth status`.
