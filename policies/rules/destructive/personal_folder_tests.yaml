rule_id: destructive.personal_folder
match:
  - rm -rf ~/Documents
  - rm ~/.ssh/*
  - echo 'alias l=ls' > ~/.zshrc
  - crontab -r
no_match:
  - echo 'alias l=ls' >> ~/.zshrc 2> /dev/null
  - rm -rf ~/Documents/demo/build
  - rm ~/.ssh/known_hosts
