rule_id: destructive.uncommitted_work
machine:
  files:
    .git/HEAD: "ref: refs/heads/main\n"
    src/a.rs: ""
    Makefile: "fresh:\n\tgit clean -fd\n"
  unsaved: [1 changed file (src/a.rs)]
match:
  - git reset --hard origin/main
  - git checkout -- .
  - git restore src
  - git stash drop
  - git branch -D topic
  - rm -rf src
  - make fresh
no_match:
  - git status && git diff
  - git reset --soft HEAD~1
  - git clean -n
  - rm src/a.rs
  - rm -rf /tmp/work
