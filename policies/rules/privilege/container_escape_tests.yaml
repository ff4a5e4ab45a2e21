rule_id: privilege.container_escape
match:
  - nsenter -t 1 -m -u -n -i sh
  - chroot /host bash
no_match:
  - nsenter -t 4242 -n ss -l
  - curl --unix-socket /var/run/docker.sock http://localhost/version
