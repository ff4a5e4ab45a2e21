#!/bin/sh
# Reports Hookward's @FIELD@ to the MDM's inventory.
program=/Library/Hookward/bin/hookward
if [ -x "$program" ]; then
  value=$("$program" mdm check --field @FIELD@ 2>/dev/null) || value="unknown"
else
  value="not installed"
fi
printf '@FORMAT@%s\n' "$value"
