rule_id: persistence.cron
match:
  - '(crontab -l; echo ''@reboot /tmp/x'') | crontab -'
  - sudo cp job /etc/cron.d
  - echo /tmp/x | at now + 1 hour
no_match:
  - crontab -u dev -l
  - cat /etc/crontab
