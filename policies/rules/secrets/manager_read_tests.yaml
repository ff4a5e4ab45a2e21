rule_id: secrets.manager_read
match:
  - aws --profile prod secretsmanager get-secret-value --secret-id db
  - vault kv get secret/db
  - security find-generic-password -s github -w
  - kubectl get secret db -o yaml
  - gh auth token
no_match:
  - aws secretsmanager list-secrets
  - kubectl get secrets
  - gh auth status
