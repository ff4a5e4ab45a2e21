rule_id: secrets.token_in_command
match:
  - export AWS_ACCESS_KEY_ID=AKIAAAAABBBBCCCCDDDD
no_match:
  - 'curl -H "Authorization: Bearer $GITHUB_TOKEN" https://api.example.invalid'
  - grep -rn 'ghp_[A-Za-z0-9]*' .
