# Intune's remediation detection: exit 1 starts remediate.ps1.
# ProgramW6432 is the same folder in a 32-bit host.
[string] $program = Join-Path $env:ProgramW6432 'Hookward\hookward.exe'
if (-not (Test-Path -LiteralPath $program)) {
    Write-Output 'Hookward is not installed'
    exit 1
}
& $program mdm check
exit [int] ($LASTEXITCODE -ne 0)
