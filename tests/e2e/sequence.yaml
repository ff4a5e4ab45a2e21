id: test.sequence
version: "1"
title: One and then two
severity: high
sequence:
  within: 30m
  steps:
    - expr: event.command == "echo one"
    - expr: event.command == "echo two"
enforce: true
