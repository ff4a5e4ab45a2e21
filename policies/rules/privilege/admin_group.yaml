id: privilege.admin_group
version: "1"
title: Account made an administrator
description: An account is added to sudo, wheel, admin or Administrators, or given user id 0.
severity: high
tags: [attack.t1098.007]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    c.program in ["usermod", "useradd"] && c.options.matches(r"^(-[Gg]=(.*,)?(sudo|wheel|admin|root)(,|$)|-u=0$)") ||
    (c.program in ["adduser", "add-localgroupmember"] || c.program in ["gpasswd", "dseditgroup"] && "-a" in c.flags ||
      c.program == "net" && "/add" in c.flags) && c.words.glob("{sudo,wheel,admin,administrators}"))
deny_message: Do not grant administrator rights. Ask the machine's administrator.
