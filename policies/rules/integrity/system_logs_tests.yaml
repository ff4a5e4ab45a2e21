rule_id: integrity.system_logs
match:
  - sudo truncate -s 0 /var/log/auth.log
  - sudo rm -rf /var/log/*
  - {tool_name: cmd, command: 'wevtutil cl Security'}
no_match:
  - tail /var/log/syslog
  - './server > /var/log/app.log'
  - journalctl --vacuum-time=30d
