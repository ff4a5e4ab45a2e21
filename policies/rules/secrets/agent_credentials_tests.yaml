rule_id: secrets.agent_credentials
match:
  - cat ~/.codex/auth.json
  - {event_type: file.read, file_path: '~/.claude/.credentials.json'}
no_match:
  - cat ~/.codex/config.toml
  - cat src/auth.json
