rule_id: destructive.ignored_files
match:
  - git clean -fdX
  - git submodule deinit -f web
  - npm create vite@latest . -- --overwrite
no_match:
  - git clean -ndX
  - git clean -fd
  - npm create vite@latest web
