rule_id: integrity.git_transport
match:
  - git config --global http.sslVerify false
  - git config credential.helper store
no_match:
  - git config --get http.sslVerify
