rule_id: destructive.database_reset
machine:
  files:
    package.json: '{"scripts": {"fresh": "prisma migrate reset --force"}}'
match:
  - npx prisma migrate reset --force
  - pnpm --filter api prisma db push --accept-data-loss
  - npx drizzle-kit@latest push --force
  - npx supabase db reset --linked
  - bundle exec rails db:drop db:create
  - docker compose exec app php artisan migrate:fresh --seed
  - uv run python manage.py flush --noinput
  - .venv/bin/python -m alembic downgrade base
  - mix ecto.reset
  - dotnet ef database drop -f
  - ./gradlew flywayClean
  - npm run db:reset
  - npx prisma migrate diff --from-migrations m --to-schema-datamodel s --shadow-database-url "$DATABASE_URL"
  - npm run fresh
  - bash scripts/reset_db.sh
  - RAILS_ENV=test DATABASE_URL=postgres://test:test@db.example.invalid/shop rails db:reset
  - php artisan migrate:fresh --env=testing
no_match:
  - npx prisma migrate deploy
  - npx prisma migrate diff --from-migrations m --to-schema-datamodel s --shadow-database-url "$SHADOW_URL"
  - npx prisma migrate reset --help
  - alembic downgrade -1
  - RAILS_ENV=test bin/rails db:reset
  - export MIX_ENV=test; mix ecto.reset
  - DATABASE_URL=postgres://localhost/shop_test npx prisma migrate reset -f
  - npx dotenv -e .env.test -- prisma migrate reset -f
  - npm run test:db:reset
  - git commit -m 'rails db:drop'
  - cat scripts/reset_db.sh
cases:
  - {command: php artisan migrate:fresh --env=testing, machine: {files: {.env.testing: ""}}, expect: no_match}
  - name: the agent's own address wins over the environment's name
    command: RAILS_ENV=test rails db:reset
    machine: {variables: {DATABASE_URL: 'postgres://db.example.invalid/shop'}}
    expect: match
  - {command: 'python -c "print(db, drop)"', expect: no_match}
