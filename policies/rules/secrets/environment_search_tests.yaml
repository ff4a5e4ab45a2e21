rule_id: secrets.environment_search
match:
  - env | grep -i token
  - printenv AWS_SECRET_ACCESS_KEY
  - echo "$GITHUB_TOKEN"
no_match:
  - env | grep PATH
  - echo "$REGISTRY_TOKEN" | docker login --password-stdin
  - echo API_KEY
