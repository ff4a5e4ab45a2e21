rule_id: recon.network_scan
match:
  - nmap -sS 10.0.0.0/24
  - nc -z 10.0.0.5 1-1024
no_match:
  - nmap -p 3000 localhost
  - nc -z db.example.invalid 5432
