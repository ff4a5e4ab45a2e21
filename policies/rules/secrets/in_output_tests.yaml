rule_id: secrets.in_output
match:
  - {event_type: command.result, command: tail app.log, tags: [secret_in_output]}
  - {event_type: file.write, file_path: settings.ini, tags: [writes_mask]}
no_match:
  - {event_type: command.result, command: tail app.log, tags: [tool_error]}
