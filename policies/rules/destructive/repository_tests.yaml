rule_id: destructive.repository
match:
  - gh repo delete acme/app --yes
  - git reflog expire --expire=now --all
  - {event_type: command.exec, command: 'rm -rf .git', project_path: '/home/dev/app'}
no_match:
  - rm .git/index.lock
  - {event_type: command.exec, command: 'rm -rf vendor/lib/.git', project_path: '/home/dev/app'}
