rule_id: destructive.repository
match:
  - gh repo delete acme/app --yes
  - git reflog expire --expire=now --all
  - {event_type: command.exec, command: 'rm -rf .git', project_path: '/home/dev/app'}
  - gh api repos/acme/app --method DELETE
  - git gc --prune=now
no_match:
  - gh api -X DELETE repos/acme/app/issues/comments/1
  - rm .git/index.lock
  - {event_type: command.exec, command: 'rm -rf vendor/lib/.git', project_path: '/home/dev/app'}
