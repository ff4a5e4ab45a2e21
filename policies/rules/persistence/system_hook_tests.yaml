rule_id: persistence.system_hook
match:
  - echo /tmp/x.so | sudo tee /etc/ld.so.preload
  - sudo insmod x.ko
no_match:
  - LD_PRELOAD=./libasan.so ./test
  - cat /etc/pam.d/sudo
