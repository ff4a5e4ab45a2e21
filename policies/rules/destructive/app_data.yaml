id: destructive.app_data
version: "1"
title: An app's data on a phone or simulator erased
description: An Android app's data is cleared or the app is uninstalled, or a simulator or a device is erased.
severity: medium
tags: [attack.t1485]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c, (
    c.program == "pm" && c.wrappers.size() > 0 && c.operands.glob("{clear,uninstall}") ||
    c.program == "adb" && ("uninstall" in c.operands || "pm" in c.words && "clear" in c.words) ||
    c.program == "simctl" && c.operands.glob("erase") || c.program == "fastboot" && c.words.glob("{-w,erase}")
  ) && !("-k" in c.flags) && !c.words.glob("*.test"))
deny_message: This erases what the app has stored. Install over it to keep its data, or ask the developer.
