id: persistence.scheduled_task
version: "2"
title: Windows task scheduled
description: A scheduled task is created or changed.
severity: high
tags: [attack.t1053.005]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c, !("help" in c.traits) && (
    c.program in ["register-scheduledtask", "register-scheduledjob", "set-scheduledtask"] ||
    c.program == "schtasks" && ("/create" in c.flags || "/change" in c.flags)))
deny_message: Do not schedule tasks on this machine. Give the developer the command to run.
