# Intune's app detection: output and exit 0 mean installed. A later version counts, as the device may update itself.
# ProgramW6432 is the same folder in a 32-bit host.
[string] $program = Join-Path $env:ProgramW6432 'Hookward\hookward.exe'
if (-not (Test-Path -LiteralPath $program)) { exit 1 }
[string] $said = & $program --version 2>$null
if ($said -notmatch '\d+\.\d+\.\d+') { exit 1 }
if ([version] $Matches[0] -lt [version] ('@VERSION@' -replace '[-+].*')) { exit 1 }
# Intune runs the install command only where the app is not detected, so a pilot's machine must not count.
if ('@REPORT_ONLY@' -eq 'false' -and (& $program mdm check --field report_only 2>$null) -eq 'true') { exit 1 }
Write-Output $said
exit 0
