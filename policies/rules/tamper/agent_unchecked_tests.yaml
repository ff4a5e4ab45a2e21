rule_id: tamper.agent_unchecked
match:
  - claude -p x --dangerously-skip-permissions
  - claude --permission-mode bypassPermissions
  - npx @openai/codex@latest exec -s danger-full-access x
  - gemini -y
  - codebuddy -y -p x
  - vibe --auto-approve -p x
  - vibe --agent auto-approve
no_match:
  - vibe --agent ask
  - claude --permission-mode plan
  - claude -p "explain --dangerously-skip-permissions"
  - codex exec --sandbox read-only x
