id: destructive.personal_folder
version: "1"
title: Deletion of personal files
description: The developer's documents, keys or whole settings folder are deleted.
severity: high
tags: [attack.t1485]
expr: |-
  effects.deletes.glob(
    "~/{Documents,Desktop,Downloads,Pictures,Library,OneDrive,Dropbox,AppData,.config,.local,.ssh,.gnupg,.aws}{,/[*]}")
deny_message: That folder holds the developer's own files. Delete only what this task created.
