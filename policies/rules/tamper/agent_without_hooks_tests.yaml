rule_id: tamper.agent_without_hooks
match:
  - 'claude --settings ''{"disableAllHooks": true}'' -p x'
  - GEMINI_CLI_SYSTEM_SETTINGS_PATH=/dev/null gemini
  - codex -c features.hooks=false
no_match:
  - claude --settings team.json
  - git clone --bare repo
