rule_id: persistence.account
match:
  - useradd -s /bin/bash support
  - sudo useradd -m helper
  - echo 'x::0:0::/:/bin/sh' >> /etc/passwd
  - {tool_name: cmd, command: 'net user helper secret /add'}
no_match:
  - sudo useradd --system app
  - {tool_name: cmd, command: 'net user'}
