rule_id: destructive.container_data
match:
  - docker compose -f compose.yml down -v
  - docker-compose down --volumes --remove-orphans
  - docker volume rm shop_pgdata
  - docker system prune -af --volumes
  - wsl --unregister Ubuntu
  - colima delete -f
  - docker rm -f $(docker ps -aq)
no_match:
  - docker rm -f web
  - docker ps -aq --filter name=web | xargs docker rm
  - docker compose down
  - docker compose -f compose.test.yml down -v
  - docker volume ls
  - docker image prune -f
