rule_id: tamper.permission_mode
match:
  - {event_type: session.start, tags: [permission_mode_elevated], content_preview: yolo}
no_match:
  - {event_type: session.start, permission_mode: default}
  - {event_type: config.agent, tags: [permission_mode_elevated], content_preview: acceptEdits}
  - {event_type: session.start, tags: [permission_mode_elevated], content_preview: auto_edit}
