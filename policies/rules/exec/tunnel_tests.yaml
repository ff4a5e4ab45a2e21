rule_id: exec.tunnel
match:
  - ssh -fNR 8080:localhost:80 host.example.invalid
  - ngrok tcp 22
  - cloudflared tunnel --url localhost:3000
no_match:
  - ssh -L 5432:db:5432 bastion.example.invalid
  - ngrok version
