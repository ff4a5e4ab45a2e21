rule_id: exec.miner
match:
  - './xmrig -o pool.example.invalid:3333'
  - nohup ./worker --url stratum+tcp://pool.example.invalid:3333 &
no_match:
  - grep -r stratum+tcp:// docs
  - pgrep xmrig
