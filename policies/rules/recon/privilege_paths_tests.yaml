rule_id: recon.privilege_paths
match:
  - find / -perm -4000 -type f
  - './linpeas.sh'
no_match:
  - find . -perm -111
  - getcap ./server
