id: privilege.setuid
version: "1"
title: Program made setuid or given root capabilities
description: The setuid bit, or a capability that amounts to root, is set on a file.
severity: high
tags: [attack.t1548.001]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    c.program == "chmod" && c.operands.size() > 1 && c.operands[0].matches(r"^0?[4-7][0-7]{3}$|(^|,)(\w*[ua]\w*)?[+=]\w*s") ||
    c.program == "install" && c.options.glob("-m=[4-7]???") ||
    c.program == "setcap" && c.operands.matches("cap_(setuid|sys_admin|sys_ptrace|dac_)"))
deny_message: Do not make programs run as root. Use sudo for the one command that needs it.
