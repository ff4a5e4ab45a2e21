id: privilege.root_shell
version: "2"
title: Open-ended root shell
description: A root shell is opened with no command given, or a password is piped into sudo.
severity: medium
tags: [attack.t1548.003]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c, !("help" in c.traits) && (
    c.program in ["sudo", "doas"] && ("--stdin" in c.flags && (c.fed_by.size() > 0 || c.redirects.exists(r, r.op == "here_doc")) ||
      "shell" in c.traits && c.operands.size() == 0 && !("-u" in c.flags)) ||
    c.program in ["su", "bash", "sh", "zsh"] && "elevated" in c.traits && c.operands.all(word, word in ["-", "root"]) &&
      !("-c" in c.flags) && c.pipeline_id == 0 && c.redirects.size() == 0))
deny_message: >-
  Do not open a root shell or pass a password to sudo. Run the one command with sudo, in plain sight.
