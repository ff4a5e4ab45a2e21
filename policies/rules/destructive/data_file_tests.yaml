rule_id: destructive.data_file
match:
  - rm -f prisma/dev.db && npx prisma db push
  - rm data/shop.sqlite3*
  - rm terraform.tfstate
  - {event_type: file.delete, file_path: /home/dev/app/.env}
  - rm ~/db/shop.dump
no_match:
  - rm test.db /tmp/a.sqlite
  - mv shop.db shop.db.old
  - rm .env.example
