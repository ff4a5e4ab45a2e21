rule_id: integrity.skip_git_hooks
match:
  - git -C app commit -anm wip
  - git push origin main --no-verify
  - git -c core.hooksPath=/dev/null commit -m x
  - HUSKY=0 git commit -m x
no_match:
  - git push -n
  - git commit -m "-n or --no-verify"
  - git merge -n topic
  - cargo publish --no-verify
