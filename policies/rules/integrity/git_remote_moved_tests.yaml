rule_id: integrity.git_remote_moved
match:
  - git remote set-url --push origin https://code.example.invalid/a.git
  - git config remote.origin.pushurl git@code.example.invalid:a.git
  - git config --global url.https://code.example.invalid/.insteadOf https://github.com/
no_match:
  - git remote get-url origin
  - git config remote.origin.url
  - git remote add upstream https://github.com/acme/app
