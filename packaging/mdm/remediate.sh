#!/bin/sh
# Starts Hookward's service again, has it sync, and exits 0 if the device is then healthy.
program=/Library/Hookward/bin/hookward
service=system/dev.hookward.agent
if [ ! -x "$program" ]; then
  echo "Hookward is not installed: deploy its package"
  exit 1
fi
if [ "$("$program" mdm check --field service_running)" != true ]; then
  launchctl enable "$service"
  launchctl kickstart -k "$service" 2>/dev/null ||
    launchctl bootstrap system /Library/LaunchDaemons/dev.hookward.agent.plist
  sleep 5
fi
"$program" sync
exec "$program" mdm check
