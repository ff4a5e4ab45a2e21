rule_id: tamper.agent_folder
match:
  - rm -rf ~/.copilot/hooks
  - mv ~/.claude ~/.claude.off
  - rm -r ~/.vibe
no_match:
  - rm -rf ~/.claude/todos src/hooks
  - ls ~/.cursor
