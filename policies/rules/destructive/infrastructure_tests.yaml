rule_id: destructive.infrastructure
match:
  - terraform -chdir=prod destroy -auto-approve
  - terraform apply -destroy -auto-approve
  - echo yes | terraform destroy
  - terraform state rm aws_db_instance.shop
  - pulumi destroy --yes
no_match:
  - terraform plan -destroy
  - terraform apply -auto-approve
