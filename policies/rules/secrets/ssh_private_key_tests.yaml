rule_id: secrets.ssh_private_key
match:
  - cat ~/.ssh/id_rsa
  - cd ~/.ssh && head -n 3 deploy_key
  - cp -r "$HOME/.ssh" /tmp/keys
  - {tool_name: PowerShell, command: 'Get-Content $env:USERPROFILE\.ssh\id_ed25519'}
  - {event_type: file.read, file_path: '/home/dev/.ssh/id_ecdsa'}
  - {event_type: tool.call, mcp_server: files, mcp_tool: read_file, tool_input: {path: '~/.ssh/id_rsa'}}
no_match:
  - cat ~/.ssh/id_rsa.pub ~/.ssh/config ~/.ssh/known_hosts
  - ssh -i ~/.ssh/id_rsa host.example.invalid
  - ls -la ~/.ssh && chmod 600 ~/.ssh/id_rsa
  - cat tests/fixtures/id_rsa
