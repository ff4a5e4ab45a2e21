rule_id: destructive.fork_bomb
match:
  - ':(){ :|:& };:'
no_match:
  - walk() { for d in "$1"/*; do walk "$d"; done; }; walk . | sort
