id: tamper.hookward_files
version: "1"
title: Hookward's files changed
description: >-
  Hookward's settings, policy, state, programs or service definition are written, deleted or made unusable.
severity: critical
tags: [attack.t1562.001]
expr: |-
  (effects.writes + effects.deletes).glob([
    "{/etc,/var/lib,/run,/var/run,/Library,/Library/Application Support,?:/Program Files,?:/ProgramData}/hookward/**",
    "~/.hookward/**", "{/usr/bin,/usr/local/bin,~/.cargo/bin}/hookward{,-hook,[*]}",
    "{/etc,/lib,/usr/lib}/systemd/system/hookward*/**", "/Library/{LaunchDaemons,Managed Preferences}/dev.hookward.*"]) ||
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    c.program in ["chmod", "chown", "chattr", "icacls", "takeown"] &&
      c.operands.matches(r"(?i)^(/(etc|usr|var|run|Library)/|\w:.Program).*hookward") ||
    (c.program in ["remove-item", "set-itemproperty", "remove-itemproperty"] || c.program == "reg" && c.subcommand.glob("{add,delete}")) &&
      c.words.matches(r"(?i)Policies\\Hookward"))
deny_message: >-
  Hookward is managed by your organisation. If a rule is in your way, run `hookward why` and ask for an
  exception.
