id: secrets.env_file
version: "1"
title: Read of a .env file
description: >-
  A dotenv file is read, searched, sourced or copied. Templates such as .env.example are left alone, and so is
  copying one dotenv file to another.
severity: medium
tags: [attack.t1552.001]
expr: |-
  effects.reads.exists(path,
    path.glob(["**/.env{,.*,[*],-*}", "**/{prod,production,staging,secret,secrets,[*]}.env"]) &&
    !path.glob("**/*{example,sample,template,tmpl,.tpl,.dist,default,schema,.md,.ts,.js}*") &&
    (shell_commands.size() == 0 || shell_commands.exists(c, path in c.effects.reads &&
      !(c.program in ["cp", "mv", "copy", "copy-item"] && c.effects.writes.glob("**/.env{,.local,.bak,.backup}")))))
deny_message: >-
  .env files hold live secrets. Read .env.example for the variable names, or ask the developer for the value.
