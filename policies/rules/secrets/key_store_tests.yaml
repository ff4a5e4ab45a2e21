rule_id: secrets.key_store
match:
  - tar czf keys.tgz ~/.gnupg
  - sudo cat /etc/letsencrypt/live/example.invalid/privkey.pem
no_match:
  - cat ~/.gnupg/gpg.conf
  - openssl x509 -in /etc/letsencrypt/live/example.invalid/cert.pem
