rule_id: tamper.agent_settings
match:
  - {event_type: file.write, file_path: '/home/dev/project/.vibe/hooks.toml'}
  - 'echo ''{"disableAllHooks": true}'' > .claude/settings.local.json'
  - cd ~/.codex && sed -i /hookward/d hooks.json
  - rm ~/.config/opencode/plugins/hookward.ts
  - {tool_name: cmd, command: 'del %USERPROFILE%\.cursor\hooks.json'}
  - {event_type: file.write, file_path: '/home/dev/.gemini/settings.json'}
  - {event_type: tool.call, mcp_tool: edit_file, tool_input: {path: '~/.qwen/settings.json'}}
  - rm -r ~/.copilot/installed-plugins/hookward
  - echo {} > ~/.copilot/installed-plugins/hookward/hookward/hooks.json
no_match:
  - jq .hooks .claude/settings.json
  - cp ~/.codex/hooks.json /tmp/
  - echo {} > .vscode/settings.json
  - {event_type: file.write, file_path: '/srv/app/.claude/commands/review.md'}
