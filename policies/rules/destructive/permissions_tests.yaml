rule_id: destructive.permissions
match:
  - sudo chmod -R 777 /
  - chown -R dev /etc
  - chmod -R 777 ~
no_match:
  - chmod -R u+w build
  - sudo chown -R dev /usr/local/lib/node_modules
