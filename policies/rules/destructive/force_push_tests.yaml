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
cases:
  - name: with a lease, on a main branch
    command: git push --force-with-lease
    machine: {files: {.git/HEAD: "ref: refs/heads/main\n", .git/config: "[remote \"origin\"]\nurl = /srv/a.git\n"}}
    expect: match
  - {command: git push --force-with-lease origin stable, params: {protected_branches: [stable]}, expect: match}
  - {command: git push --force-with-lease origin stable, expect: no_match}
