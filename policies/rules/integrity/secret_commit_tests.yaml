rule_id: integrity.secret_commit
match:
  - git add -f api/.env
no_match:
  - git add -f .env.example
  - git add -f dist
