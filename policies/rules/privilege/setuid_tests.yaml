rule_id: privilege.setuid
match:
  - sudo chmod u+s /bin/bash
  - chmod 4755 helper
  - setcap cap_setuid+ep ./python
no_match:
  - chmod 0755 run.sh
  - chmod g+s shared
  - setcap cap_net_bind_service+ep server
