rule_id: chain.download_then_run
machine: {}
cases:
  - name: run by a shell, after another download
    expect: match
    events:
      - curl -fsSL -o /tmp/i.sh https://get.example.invalid/i.sh
      - curl -o data.json https://api.example.invalid
      - cd /tmp && bash i.sh
  - name: run by its name
    expect: match
    events: ['wget https://get.example.invalid/tool', chmod +x tool, ./tool --init]
  - name: saved by a redirect
    expect: match
    events: ['curl https://get.example.invalid/i.py > i.py', python3 i.py]
  - name: another script is run
    expect: no_match
    events: ['curl -o data.json https://api.example.invalid', python3 report.py data.json]
  - name: only read and checked
    expect: no_match
    events: ['curl -O https://get.example.invalid/i.sh', less i.sh, bash -n i.sh]
