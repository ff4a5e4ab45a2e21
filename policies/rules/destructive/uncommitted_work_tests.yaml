rule_id: destructive.uncommitted_work
machine:
  files:
    .git/HEAD: "ref: refs/heads/main\n"
    src/a.rs: ""
cases:
  - {name: nothing is unsaved, command: git reset --hard, expect: no_match}
  - {command: git status && git diff, machine: {unsaved: [1 changed file (src/a.rs)]}, expect: no_match}
