rule_id: secrets.cloud_credentials
match:
  - jq . ~/.config/gcloud/application_default_credentials.json
  - grep -r secret ~/.aws
  - {tool_name: cmd, command: 'type %USERPROFILE%\.aws\credentials'}
  - {event_type: file.read, file_path: '~/.kube/config'}
no_match:
  - cat ~/.aws/config
  - kubectl --kubeconfig ~/.kube/config get pods
  - cat src/aws/credentials.rs
