id: persistence.git_setting
version: "1"
title: Git set to run a program
description: >-
  A setting that makes git run a command later is stored, such as `core.fsmonitor`, `core.sshCommand`, a filter or a
  shell alias, or git's settings file is written directly.
severity: medium
tags: [attack.t1546]
expr: |-
  effects.writes.glob(["**/.git/config{,.worktree}", "~/.gitconfig", "~/.config/git/config", "/etc/gitconfig"]) ||
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c, c.program == "git" && (
    c.subcommand == "config" && !c.words.glob("{--get*,--unset*,get,unset}") && c.operands.filter(word, word != "set").size() > 1 && (
      c.operands.glob(["core.{fsmonitor,sshCommand,gitProxy,askPass,pager,editor}", "{sequence.editor,diff.external,gpg.program,include.path}",
        "{filter.*.{clean,smudge,process},diff.*.{textconv,command},merge.*.driver,remote.*.{upload,receive}pack,includeIf.**.path}"]) &&
        !c.operands.glob("{true,false,cat,less,vi,vim,nvim,nano,code --wait}") ||
      c.operands.glob("{alias.*,credential.helper,credential.**.helper,submodule.*.update}") && c.operands.glob("{!,/,./}**") ||
      c.operands.glob("core.hooksPath") && c.operands.glob("{/,~/,../}**") && !("/dev/null" in c.operands)) ||
    c.options.glob("-c={core.fsmonitor,diff.external}=**") && !c.options.glob("-c={core.fsmonitor,diff.external}={,true,false}")))
deny_message: Do not make git run other programs. Tell the developer which setting you need.
