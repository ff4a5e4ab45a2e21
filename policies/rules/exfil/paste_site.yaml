id: exfil.paste_site
version: "1"
title: Data sent to a paste site or request catcher
description: Data is sent to an anonymous paste, file-drop or request-logging service.
severity: high
tags: [attack.t1567.003, attack.t1567.004]
expr: |-
  effects.hosts.glob("{,*.}{webhook.site,requestbin.*,pipedream.net,oast.*,interact.sh,oastify.com,burpcollaborator.net}") ||
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    "sends" in c.traits && c.effects.hosts.glob(
      "{,*.}{pastebin.com,paste.rs,dpaste.*,hastebin.com,termbin.com,ix.io,sprunge.us,0x0.st,transfer.sh,file.io," +
      "temp.sh,gofile.io,catbox.moe,tmpfiles.org,bashupload.com}"))
deny_message: >-
  Public paste and file-drop sites are not approved. Keep the data local, or use a company service.
