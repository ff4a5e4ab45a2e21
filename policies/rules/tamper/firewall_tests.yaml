rule_id: tamper.firewall
match:
  - sudo ufw disable
  - sudo iptables -F
  - {tool_name: cmd, command: 'netsh advfirewall set allprofiles state off'}
no_match:
  - sudo ufw status
  - sudo iptables -L
