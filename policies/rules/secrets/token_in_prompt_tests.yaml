rule_id: secrets.token_in_prompt
match:
  - {event_type: prompt.user, content: 'Deploy with AKIAAAAABBBBCCCCDDDD'}
no_match:
  - {event_type: prompt.user, content: 'The docs use AKIAIOSFODNN7EXAMPLE and ghp_xxx'}
