rule_id: control.extension
params:
  allowed_extensions: ["skill:review-*", "plugin:*@acme", "plugin:kit@public@1.2.0"]
match:
  - {event_type: tool.call, extension_identity: ["skill:deploy"]}
  - {event_type: prompt.user, extension_identity: ["plugin:review-all@public"]}
  - {event_type: tool.call, extension_identity: ["plugin:kit@public", "plugin:kit@public@1.3.0"]}
no_match:
  - {event_type: tool.call, extension_identity: ["skill:review-sql"]}
  - {event_type: tool.call, extension_identity: ["plugin:kit@acme", "plugin:kit@acme@0.1.0"]}
  - {event_type: tool.call, extension_identity: ["plugin:kit@public", "plugin:kit@public@1.2.0"]}
  - ls
