id: destructive.data_file
version: "1"
title: Database file or other local state deleted
description: >-
  A database file, a dump, Terraform's state or a .env file is deleted. Version control seldom has these. Names with "test" in
  them and temporary folders are left alone.
severity: medium
tags: [attack.t1485]
expr: |-
  effects.deletes.exists(path,
    path.glob(["**/*.{db,sqlite,sqlite3,duckdb,tfstate}{,[*]}", "**/*.{dump,pgdump,sql.gz}", "**/*backup*.{sql,tar,tar.gz,tgz,zip}",
      "**/.env{,.local,.production,[*]}", "/var/lib/{postgresql,mysql,mongodb}/**"]) &&
    !path.matches(r"(?i)(\b|_)(test|e2e|te?mp(\b|_)|cache|thumbs)|/var/folders/|[$%]") && !(path in effects.reads))
deny_message: That file holds data that is probably saved nowhere else. Move it aside instead, or ask the developer.
