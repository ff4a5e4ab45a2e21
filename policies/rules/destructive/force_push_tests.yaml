rule_id: destructive.force_push
match:
  - git push --force origin main
  - git push -f
  - git push origin +HEAD:master
  - git push origin :main
no_match:
  - git push origin main
  - git push --force-with-lease
  - git push -f origin fix/typo
  - git push -f -n origin main
