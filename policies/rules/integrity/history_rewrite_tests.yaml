rule_id: integrity.history_rewrite
match:
  - git filter-repo --invert-paths --path secrets
no_match:
  - git filter-repo --analyze
  - git rebase -i HEAD~3
