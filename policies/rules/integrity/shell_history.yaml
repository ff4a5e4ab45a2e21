id: integrity.shell_history
version: "2"
title: Shell history erased or switched off
description: A shell's history is cleared, its file is deleted or overwritten, or recording is switched off.
severity: high
tags: [attack.t1070.003]
expr: |-
  (effects.writes + effects.deletes).glob(
    "**/{.{bash,zsh,sh,ksh,python,psql,mysql,[*]}_history,.[*]history,.zhistory,fish_history,ConsoleHost_history.txt}") ||
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c, !("help" in c.traits) && (
    c.program == "history" && (c.flags.glob("-{c,d}") || "clear" in c.operands) ||
    c.program in ["clear-history", ".clearhistory"] ||
    c.program == "unset" && "HISTFILE" in c.operands || c.program == "set" && "+o" in c.words && "history" in c.words ||
    c.program == "set-psreadlineoption" && c.words.glob("SaveNothing") ||
    c.assignments.exists(set, set.name.glob("HIST{FILE,SIZE,FILESIZE}") && set.value in ["", "0", "/dev/null"])))
deny_message: Leave the developer's command history as it is.
