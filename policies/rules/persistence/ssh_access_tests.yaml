rule_id: persistence.ssh_access
match:
  - cat key.pub >> ~/.ssh/authorized_keys
  - cp authorized_keys /root/.ssh
  - {event_type: file.write, file_path: '/etc/ssh/sshd_config'}
no_match:
  - cat ~/.ssh/authorized_keys
  - ssh-keyscan example.invalid >> ~/.ssh/known_hosts
