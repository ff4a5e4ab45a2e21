rule_id: control.production
params:
  production_contexts: ["prod*", "*.prod.acme.example"]
machine:
  files:
    ~/.kube/config: "current-context: arn:aws:eks:eu-west-1:1:cluster/prod-eu\n"
    infra/.terraform/environment: production
    .env: DATABASE_URL="postgres://app:secret@db.prod.acme.example/app"
    Makefile: "deploy:\n\thelm upgrade --install web ./chart\n"
match:
  - kubectl delete pod web-0
  - kubectl --context=prod-us get secrets
  - make deploy
  - terraform -chdir=infra apply
  - TF_WORKSPACE=prod tofu apply
  - export AWS_PROFILE=prod; aws s3 ls
  - gcloud config set project prod-shop && gcloud sql instances list
  - psql postgres://app:secret@db.prod.acme.example:5432/app
  - npx prisma migrate deploy
  - {tool_name: PowerShell, command: '$env:AWS_PROFILE = "prod"; aws s3 ls'}
  - {event_type: tool.call, mcp_tool: kubectl_delete, tool_input: {context: prod-eu, name: web}}
  - {event_type: tool.call, mcp_tool: run_command, tool_input: {command: kubectl get pods}}
no_match:
  - kubectl --context staging delete pod web-0
  - kubectl config use-context staging && kubectl get pods
  - kubectl config get-contexts
  - helm template ./chart
  - terraform apply
  - npx prisma generate
  - grep prod ~/.kube/config
