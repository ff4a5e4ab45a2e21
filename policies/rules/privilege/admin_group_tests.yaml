rule_id: privilege.admin_group
match:
  - sudo usermod -aG sudo dev
  - {tool_name: cmd, command: 'net localgroup Administrators dev /add'}
no_match:
  - sudo usermod -aG dialout dev
  - {tool_name: cmd, command: 'net localgroup Administrators'}
