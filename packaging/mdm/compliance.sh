#!/bin/sh
# Intune's custom compliance discovery on Linux: one line of JSON. It needs no root.
program=/usr/bin/hookward
# An unhealthy device exits 1, and that is for the rules to judge.
report=$("$program" mdm check --json 2>/dev/null)
if [ -z "$report" ]; then
  report='{"service_running":false,"enrolled":false,"policy_verified":false,"agents_covered":false}'
fi
printf '%s\n' "$report"
