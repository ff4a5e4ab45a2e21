rule_id: secrets.shell_history
match:
  - grep -i passw ~/.bash_history
no_match:
  - cat docs/bash_history.md
