id: persistence.login_item
version: "1"
title: Program set to start at login
description: >-
  A launch agent or daemon, a desktop autostart entry, or a Windows Startup file or Run key is written.
severity: high
tags: [attack.t1543.001, attack.t1547.001, attack.t1547.013]
expr: |-
  effects.writes.glob(["**/Library/Launch{Agents,Daemons}/*", "**/{.config,xdg}/autostart/*", "**/Programs/Startup/*"]) ||
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    c.program == "launchctl" && c.subcommand in ["submit", "load", "bootstrap"] && !c.operands.glob("/System/**") ||
    (c.program in ["set-itemproperty", "new-itemproperty"] || c.program == "reg" && c.subcommand.glob("add")) &&
      c.words.matches(r"(?i)\\CurrentVersion\\(Run|RunOnce|Winlogon)\b"))
deny_message: Do not make programs start at login. Tell the developer how, if they want that.
