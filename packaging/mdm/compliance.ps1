# Intune's custom compliance discovery: one line of JSON, which compliance-rules.json judges.
# ProgramW6432 is the same folder in a 32-bit host.
[string] $program = Join-Path $env:ProgramW6432 'Hookward\hookward.exe'
[string] $report = ''
if (Test-Path -LiteralPath $program) { $report = & $program mdm check --json 2>$null }
if (-not $report) {
    $report = '{"service_running":false,"enrolled":false,"policy_verified":false,"agents_covered":false}'
}
Write-Output $report
exit 0
