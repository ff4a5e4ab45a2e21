rule_id: destructive.unreviewed_apply
match:
  - terraform apply -auto-approve
  - pulumi up --yes
no_match:
  - terraform apply reviewed.tfplan
  - terraform plan -out reviewed.tfplan
