#!/bin/sh
# Exits 0 if Hookward is installed and healthy, and otherwise says why not.
program=/Library/Hookward/bin/hookward
if [ ! -x "$program" ]; then
  echo "Hookward is not installed"
  exit 1
fi
exec "$program" mdm check
