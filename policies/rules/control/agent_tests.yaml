rule_id: control.agent
params:
  allowed_agents: [Codex, "claude-code >= 2.1.0", "gemini-*"]
match:
  - {event_type: prompt.user, source_agent: cursor}
  - {command: ls, source_agent: cursor}
  - {event_type: prompt.user, source_agent: claude-code, cli_version: 2.0.99}
no_match:
  - {event_type: prompt.user, source_agent: codex, cli_version: 0.1.0}
  - {event_type: prompt.user, source_agent: claude-code, cli_version: "2.1"}
  - {event_type: prompt.user, source_agent: claude-code, cli_version: 2.10.3}
  - {event_type: prompt.user, source_agent: gemini-cli}
  # A vendor that stops giving its version must not stop a fleet.
  - {event_type: prompt.user, source_agent: claude-code}
  - {event_type: session.end, source_agent: cursor}
