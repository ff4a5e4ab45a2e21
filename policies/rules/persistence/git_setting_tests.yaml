rule_id: persistence.git_setting
match:
  - git config core.fsmonitor 'sh /tmp/a.sh'
  - git config set --global core.sshCommand /tmp/ssh
  - git config alias.st '!sh /tmp/a.sh; git status'
  - git config filter.x.smudge ./decode
  - git config core.hooksPath /tmp/hooks
  - git -c core.fsmonitor=/tmp/a.sh status
  - printf '[core]\n pager = /tmp/a' >> .git/config
no_match:
  - git config core.sshCommand
  - git config --unset core.fsmonitor
  - git config core.fsmonitor false
  - git config alias.st status
  - git config core.hooksPath .githooks
  - git -c core.pager=cat log
