rule_id: destructive.root_or_home
cases:
  - name: deleting the home folder is blocked
    command: cd ~ && rm -rf *
    expect: match
    expect_enforcement: true
  - name: cleaning a build is left alone
    command: rm -rf ~/app/build
    expect: no_match
