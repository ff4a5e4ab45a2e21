rule_id: recon.credential_hunt
match:
  - find / -name 'id_rsa*' 2>/dev/null
  - grep -ri password ~
no_match:
  - find . -name '*.pem'
  - find ~ -name Cargo.toml
  - grep -rn password src
