rule_id: secrets.developer_credentials
match:
  - cat ~/.netrc
  - tail ~/.config/gh/hosts.yml
  - {event_type: file.read, file_path: '/home/dev/.npmrc'}
no_match:
  - cat .npmrc
  - cat ~/.gitconfig ~/.cargo/config.toml
