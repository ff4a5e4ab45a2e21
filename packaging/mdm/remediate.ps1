# Starts Hookward's service, has it sync, and exits 0 if the device is then healthy.
# ProgramW6432 is the same folder in a 32-bit host.
[string] $program = Join-Path $env:ProgramW6432 'Hookward\hookward.exe'
if (-not (Test-Path -LiteralPath $program)) {
    Write-Output 'Hookward is not installed: deploy its MSI'
    exit 1
}
if ((& $program mdm check --field service_running) -ne 'true') {
    Set-Service -Name Hookward -StartupType Automatic
    Restart-Service -Name Hookward
    Start-Sleep -Seconds 5
}
& $program sync | Out-Null
& $program mdm check
exit [int] ($LASTEXITCODE -ne 0)
