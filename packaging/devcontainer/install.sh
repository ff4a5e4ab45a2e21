#!/bin/sh
# The dev container feature. It runs while the image is built, and its links lead somewhere once the host's kit is mounted.
set -eu
kit=/hookward

# link TARGET NAME: what the image has there is kept beside it.
link() {
  if [ -e "$2" ] && [ ! -L "$2" ]; then
    echo "warning: $2 is moved to $2.before-hookward, and no longer applies" >&2
    mv "$2" "$2.before-hookward"
  fi
  ln -sfn "$1" "$2"
}

for folder in augment claude-code codex cursor devin gemini-cli github-copilot grok hermes kilo opencode qwen-code windsurf; do
  link "$kit/etc/$folder" "/etc/$folder"
done
# Settings that are shared with the host name the programs as its package has them.
for program in hookward hookward-hook; do
  link "$kit/bin/$program" "/usr/bin/$program"
done
