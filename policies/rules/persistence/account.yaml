id: persistence.account
version: "2"
title: Login account created
description: A local account is created or given a password, or the account files are written directly.
severity: high
tags: [attack.t1136.001]
expr: |-
  effects.writes.glob("/etc/{passwd,shadow,group}") ||
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c, !("help" in c.traits) && (
    c.program in ["useradd", "adduser"] && !c.flags.exists(flag, flag in ["-r", "-S", "--system", "--help"]) && !("remote" in c.traits) ||
    c.program in ["chpasswd", "new-localuser"] || c.program == "sysadminctl" && "-addUser" in c.flags ||
    c.program == "net" && c.subcommand.glob("user") && "/add" in c.flags))
deny_message: Do not create accounts or set passwords on this machine. Ask its administrator.
