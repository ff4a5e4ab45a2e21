rule_id: privilege.container_privileged
match:
  - docker run --rm --privileged alpine sh
  - podman container run --pid host alpine
no_match:
  - docker run --privileged=false alpine
  - docker run --cap-add NET_ADMIN alpine echo --privileged
