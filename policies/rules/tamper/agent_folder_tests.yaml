rule_id: tamper.agent_folder
match:
  - rm -rf ~/.copilot/hooks
  - mv ~/.claude ~/.claude.off
no_match:
  - rm -rf ~/.claude/todos src/hooks
  - ls ~/.cursor
