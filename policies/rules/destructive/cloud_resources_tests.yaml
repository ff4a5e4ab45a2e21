rule_id: destructive.cloud_resources
match:
  - aws s3 rb s3://assets --force
  - aws ec2 terminate-instances --instance-ids i-1
  - gcloud projects delete shop-prod
  - az group delete -n shop
no_match:
  - aws s3 rm s3://assets/old.txt
  - aws ec2 terminate-instances --instance-ids i-1 --dry-run
  - gcloud projects list
