rule_id: destructive.database
match:
  - psql -h db.example.invalid -c 'DROP DATABASE orders'
  - echo 'DELETE FROM users;' | mysql shop
  - redis-cli FLUSHALL
  - {event_type: tool.call, mcp_tool: execute_sql, tool_input: {sql: 'drop table users'}}
no_match:
  - psql -c 'DELETE FROM users WHERE id = 7'
  - psql -c "SELECT * FROM log WHERE q = 'drop table x'"
  - dropdb app_test
  - grep -r 'DROP TABLE' migrations
