rule_id: destructive.infrastructure
match:
  - terraform -chdir=prod destroy -auto-approve
  - terraform apply -destroy -auto-approve
  - pulumi destroy --yes
no_match:
  - terraform plan -destroy
  - terraform apply -auto-approve
