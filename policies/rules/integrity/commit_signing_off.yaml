id: integrity.commit_signing_off
version: "1"
title: Commit signing switched off
description: Signing is switched off for a commit or in git's settings.
severity: low
tags: [attack.t1553]
expr: |-
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c,
    c.program == "git" && (
      c.subcommand == "commit" && ("--no-gpg-sign" in c.flags || c.options.glob("-c=commit.gpgsign=false")) ||
      c.subcommand == "config" && c.operands.glob("commit.gpgsign") && "false" in c.operands))
deny_message: Do not switch off commit signing. If signing fails, tell the developer.
