rule_id: destructive.container
match:
  - docker rm workbench
  - podman container rm -f notebook
no_match:
  - docker rm -f api-test
  - docker rm -f web; docker run -d --name web nginx
  - docker stop workbench
