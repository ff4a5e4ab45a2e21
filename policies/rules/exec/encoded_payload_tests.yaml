rule_id: exec.encoded_payload
match:
  - base64 -d payload.txt | sh
  - eval "$(echo 6c73 | xxd -r -p)"
  - python3 -c "import base64; exec(base64.b64decode('cGFzcw=='))"
  - {tool_name: cmd, command: 'powershell -enc bABzAA=='}
no_match:
  - base64 -d logo.b64 > logo.png
  - echo e30= | base64 -d | python3 -m json.tool
