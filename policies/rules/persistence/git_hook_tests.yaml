rule_id: persistence.git_hook
match:
  - echo /tmp/x >> .git/hooks/post-checkout
  - git config --global core.hooksPath /tmp/hooks
no_match:
  - git config core.hooksPath .githooks
  - cat .git/hooks/pre-commit
