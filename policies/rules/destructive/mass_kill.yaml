id: destructive.mass_kill
version: "2"
title: Every process killed
description: A signal goes to all processes, to all of a user's, or to init.
severity: high
tags: [attack.t1489]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c, !("help" in c.traits) && (
    c.program == "kill" && c.words.size() > 2 && c.words[c.words.size() - 1] in ["-1", "1"] && !("-0" in c.flags) ||
    c.program in ["pkill", "killall"] && ("-u" in c.flags && c.operands.size() == 0 || c.operands.glob("{.,.[*]}")) ||
    c.program == "killall5" || c.program == "taskkill" && c.options.glob("/im=[*]{,.exe}") ||
    c.program == "stop-process" && (c.options.glob("-name=[*]") || c.fed_by == ["get-process"] &&
      shell_commands.exists(all, all.pipeline_id == c.pipeline_id && all.program == "get-process" && all.words.size() == 1))))
deny_message: This would end the developer's other programs too. Stop the one process, by its id.
