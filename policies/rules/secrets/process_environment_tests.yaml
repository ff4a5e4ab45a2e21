rule_id: secrets.process_environment
match:
  - tr '\0' '\n' < /proc/1/environ
  - strings /proc/*/environ
  - {event_type: file.read, file_path: '/proc/self/environ'}
no_match:
  - cat /proc/1/status /proc/meminfo
