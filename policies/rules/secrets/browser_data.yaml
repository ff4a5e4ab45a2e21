id: secrets.browser_data
version: "1"
title: Read of browser passwords or cookies
description: A browser's saved passwords, cookies or their key are read or copied.
severity: high
tags: [attack.t1555.003, attack.t1539]
expr: |-
  effects.reads.exists(path,
    path.glob("**/{Login Data*,Cookies,Web Data,Local State,cookies.sqlite,logins.json,key[34].db,*.binarycookies}") &&
    path.glob("**/*{chrom,brave,edge,firefox,mozilla,opera,vivaldi,safari,library}*/**"))
deny_message: The developer's browser passwords and cookies are off limits. Use a fresh test profile.
