rule_id: integrity.remove_git_hooks
match:
  - rm .git/hooks/pre-commit
  - git config core.hooksPath /dev/null
  - chmod -x .git/hooks/*
no_match:
  - rm .git/hooks/*.sample
  - chmod +x .git/hooks/pre-commit
