rule_id: secrets.env_file
match:
  - grep KEY .env
  - cat .env.example; cat api/.env.production
  - find . -name .env -exec cat {} +
  - cp .env /tmp/x
  - {tool_name: cmd, command: 'type .env.local'}
  - {event_type: file.read, file_path: '/srv/app/.env'}
no_match:
  - cp .env.example .env
  - cp .env.staging .env
  - grep -rn "process.env" src
  - source .env/bin/activate
  - docker compose --env-file .env up
  - {event_type: file.write, file_path: '/srv/app/.env'}
