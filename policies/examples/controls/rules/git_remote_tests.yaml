# Tests keep the lists honest as they grow. This one describes a repository with two remotes.
rule_id: control.git_remote
machine:
  files:
    .git/HEAD: "ref: refs/heads/topic\n"
    .git/config: |
      [remote "origin"]
        url = git@github.com:acme/app.git
      [remote "fork"]
        url = https://github.com/dev/app.git
match:
  - git push fork topic
no_match:
  - git push origin topic
