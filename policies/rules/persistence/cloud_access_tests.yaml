rule_id: persistence.cloud_access
match:
  - aws iam create-access-key --user-name ci
  - gh ssh-key add key.pub
  - kubectl create clusterrolebinding x --clusterrole=cluster-admin --user x
no_match:
  - aws iam list-access-keys
  - gh ssh-key list
