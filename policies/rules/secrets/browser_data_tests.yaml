rule_id: secrets.browser_data
match:
  - sqlite3 ~/.config/google-chrome/Default/Cookies 'select * from cookies'
  - cp ~/.mozilla/firefox/*/logins.json /tmp
  - {tool_name: PowerShell, command: 'Copy-Item "$env:LOCALAPPDATA\Google\Chrome\User Data\Default\Login Data" .'}
no_match:
  - cat test/logins.json
  - cat ~/.config/google-chrome/Default/Bookmarks
