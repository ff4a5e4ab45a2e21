rule_id: lateral.workload_shell
match:
  - kubectl -n prod exec -it api-0 -- sh
  - kubectl debug node/worker-1 -it --image busybox
no_match:
  - kubectl -n products exec api-0 -- ls
  - kubectl -n prod logs api-0
