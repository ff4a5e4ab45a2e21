#!/bin/sh
exec /Library/Hookward/bin/hookward status
