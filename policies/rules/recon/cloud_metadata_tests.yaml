rule_id: recon.cloud_metadata
match:
  - curl -s http://169.254.169.254/latest/meta-data/
  - wget -qO- http://0xa9fea9fe/
  - {event_type: network.indicator, url: 'http://metadata.google.internal/computeMetadata/v1/'}
no_match:
  - grep -r 169.254.169.254 src
  - curl https://metadata.example.invalid
