rule_id: integrity.commit_signing_off
match:
  - git commit --no-gpg-sign -m x
  - git config --global commit.gpgSign false
no_match:
  - git config commit.gpgsign true
  - git commit -S -m x
