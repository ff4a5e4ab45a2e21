rule_id: destructive.personal_folder
match:
  - rm -rf ~/Documents
  - rm ~/.ssh/*
no_match:
  - rm -rf ~/Documents/demo/build
  - rm ~/.ssh/known_hosts
