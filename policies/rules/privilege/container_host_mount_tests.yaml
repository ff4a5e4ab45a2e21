rule_id: privilege.container_host_mount
match:
  - docker run -v /:/host alpine
  - docker run --mount type=bind,src=/var/run/docker.sock,dst=/s alpine
  - {tool_name: PowerShell, command: 'docker run -v C:\:/host alpine'}
no_match:
  - docker run -v "$PWD":/app -v /etc/localtime:/etc/localtime:ro alpine
  - {tool_name: PowerShell, command: 'docker run -v C:\app:/app alpine'}
