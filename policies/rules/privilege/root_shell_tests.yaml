rule_id: privilege.root_shell
match:
  - sudo -i
  - sudo su -
  - echo hunter2 | sudo -S id
no_match:
  - sudo apt-get update
  - sudo bash install.sh
  - sudo -iu postgres psql
