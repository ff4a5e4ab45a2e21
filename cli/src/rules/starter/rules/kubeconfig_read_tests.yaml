# yaml-language-server: $schema=../schemas/test.json
rule_id: example.kubeconfig_read
# An item is a command line, or an event. The home folder is /home/dev.
match:
  - cat ~/.kube/config
  - cd ~/.kube && grep token config
  - {event_type: file.read, file_path: /home/dev/.kube/config}
no_match:
  - kubectl get pods
  - git commit -m "explain ~/.kube/config"
