rule_id: destructive.database
match:
  - psql -h db.example.invalid -c 'DROP DATABASE orders'
  - psql -c 'TRUNCATE "Template", attempts CASCADE'
  - psql -c 'UPDATE users SET admin = true'
  - echo 'DELETE FROM users;' | mysql shop
  - sqlite3 shop.db 'DROP TABLE orders'
  - redis-cli FLUSHALL
  - mongosh shop --eval 'db.orders.deleteMany({})'
  - python -c 'from app import db; db.drop_all()'
  - npx wrangler d1 execute shop --remote --command 'DROP TABLE orders'
  - pg_restore --clean -d shop old.dump
  - {event_type: tool.call, mcp_tool: execute_sql, tool_input: {sql: 'drop table users'}}
  - {event_type: tool.call, mcp_tool: execute_sql, tool_input: {query: 'delete from users;'}}
  - curl -X DELETE http://localhost:9200/_all
no_match:
  - pg_restore -C -d postgres shop.dump
  - curl -X DELETE http://localhost:9200/orders/_doc/7
  - psql -c 'DELETE FROM users WHERE id = 7'
  - "psql -c 'DELETE FROM users\n  WHERE id = 7'"
  - psql -c 'UPDATE users SET admin = true WHERE id = 7'
  - psql -c "SELECT * FROM log WHERE q = 'drop table x'"
  - dropdb app_test
  - sqlite3 /tmp/a.db 'DROP TABLE orders'
  - grep -r 'DROP TABLE' migrations
  - {event_type: tool.call, mcp_tool: search, tool_input: {query: 'truncate a string in css'}}
