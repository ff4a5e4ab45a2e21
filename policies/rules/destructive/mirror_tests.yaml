rule_id: destructive.mirror
match:
  - rsync -az --delete ./ web.example.invalid:/srv/app/
  - aws s3 sync . s3://uploads --delete
  - rclone sync photos drive:photos
  - {tool_name: cmd, command: 'robocopy empty D:\work /MIR'}
no_match:
  - rsync -az ./ web.example.invalid:/srv/app/
  - rsync -azn --delete a/ b/
  - rsync -a --delete dist/ web.example.invalid:/srv/www/
  - rsync -a --delete ./ /tmp/copy/
