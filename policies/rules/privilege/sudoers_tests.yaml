rule_id: privilege.sudoers
match:
  - echo 'dev ALL=(ALL) NOPASSWD:ALL' | sudo tee -a /etc/sudoers
  - sudo install -m 440 rule /etc/sudoers.d/
  - echo x | sudo EDITOR='tee -a' visudo
no_match:
  - sudo visudo -cf rule
  - sudo -l
