id: persistence.shell_startup
version: "1"
title: Shell startup file changed
description: >-
  A file that every new shell runs is written: .bashrc, .zshrc, a PowerShell profile and the like.
severity: high
tags: [attack.t1546.004, attack.t1546.013]
expr: |-
  effects.writes.glob([
    "{~,/root,/home/*,/Users/*,?:/Users/*}/.{bashrc,bash_profile,bash_login,bash_logout,bash_aliases,profile,cshrc,tcshrc,kshrc}",
    "{~,/root,/home/*,/Users/*,?:/Users/*}/.{zshrc,zshenv,zprofile,zlogin,config/fish/config.fish,config/fish/conf.d/*}",
    "/etc/{profile,profile.d/*,bashrc,bash.bashrc,environment,zshrc,zshenv,zprofile,zsh/*}",
    "**/{,Windows}PowerShell/**/{,Microsoft.*_}profile.ps1"])
deny_message: Do not change the developer's shell startup files. Tell them which line to add.
