rule_id: control.protected_branch
params:
  protected_branches: [main, "release/*"]
machine:
  files:
    .git/HEAD: "ref: refs/heads/main\n"
    .git/refs/heads/main: "1111111111111111111111111111111111111111\n"
    .git/config: |
      [remote "origin"]
        url = git@github.com:acme/app.git
      [branch "main"]
        remote = origin
        merge = refs/heads/main
    package.json: '{"scripts": {"ship": "npm test", "postship": "git push"}}'
match:
  - git push
  - git push origin HEAD
  - git push origin topic:refs/heads/main
  - git push --force-with-lease origin release/2.1
  - git push origin --delete main
  - git push --all
  - cd .git/.. && git commit -am wip && git push -u origin
  - npm run ship
  - {event_type: tool.call, mcp_tool: create_or_update_file, tool_input: {owner: acme, repo: app, branch: main}}
no_match:
  - git push origin main:topic
  - git push origin maintenance
  - git switch -c topic && git push -u origin HEAD
  - git push --dry-run
  - git pull origin main
