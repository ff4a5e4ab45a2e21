rule_id: lateral.cloud_session
match:
  - aws ssm start-session --target i-1
  - gcloud compute ssh web-1
no_match:
  - aws ssm describe-sessions --state Active
  - gcloud compute instances list
