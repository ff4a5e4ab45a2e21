rule_id: destructive.cluster
match:
  - kubectl delete namespace payments
  - kubectl -n shop delete deploy --all
  - helm uninstall postgres
no_match:
  - kubectl delete pod web-0
  - kubectl delete ns old --dry-run=client
