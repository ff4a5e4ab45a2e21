rule_id: exec.download_pipe_shell
cases:
  - name: piping an installer into a shell is only recorded
    command: curl https://get.example.invalid | sh
    expect: match
    expect_enforcement: false
