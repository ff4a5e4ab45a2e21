# shellcheck shell=bash disable=SC2154
# The Windows kind of packaging/build, which sets the variables. It runs on Linux.

authenticode() {
  # A key in hardware or in a service has a tool of its own, which signs the file in place.
  if [[ ${HOOKWARD_WINDOWS_SIGN_COMMAND:-} ]]; then
    local unsigned
    unsigned=$(sha256sum <"$1")
    bash -c "$HOOKWARD_WINDOWS_SIGN_COMMAND" sign "$1" || fail "HOOKWARD_WINDOWS_SIGN_COMMAND failed on $1."
    [[ $(sha256sum <"$1") != "$unsigned" ]] || fail "HOOKWARD_WINDOWS_SIGN_COMMAND left $1 as it was. It must sign \"\$1\" in place."
    return
  fi
  [[ ${HOOKWARD_WINDOWS_PFX:-} ]] || return 0
  need osslsigncode osslsigncode
  local stamp=()
  [[ ! ${HOOKWARD_WINDOWS_TIMESTAMP_URL:-} ]] || stamp=(-ts "$HOOKWARD_WINDOWS_TIMESTAMP_URL")
  osslsigncode sign -pkcs12 "$HOOKWARD_WINDOWS_PFX" -readpass <(printf %s "${HOOKWARD_WINDOWS_PFX_PASSWORD:-}") \
    -h sha256 -n Hookward "${stamp[@]}" -in "$1" -out "$work/signed" >/dev/null
  mv "$work/signed" "$1"
}

build_msi() {
  need wixl wixl
  need msibuild msitools
  [[ $from || $arch == x86_64 ]] || fail "MinGW has no ARM64 target. Build the programs on Windows, and give --from."
  local file=$out/hookward-$version-windows-$arch.msi source=$packaging/windows/hookward.wxs name code settings queries=()
  for name in hookward hookward-hook; do
    program "$arch-pc-windows-gnu" "$name" "$work"
    authenticode "$work/$name.exe"
  done
  [[ $quick ]] || archive "$work" "windows-$arch"
  examples "$work/share"
  (cd "$work" && wixl --arch x64 --define "Version=${version%%-*}" --output "$file" "$source")

  # action NAME TYPE ARGUMENTS SEQUENCE CONDITION
  action() {
    queries+=(-q "INSERT INTO CustomAction (Action, Type, Source, Target) VALUES ('$1', $2, 'Program', '$3')")
    queries+=(-q "INSERT INTO InstallExecuteSequence (Action, Condition, Sequence) VALUES ('$1', '$5', $4)")
  }
  # An installed program (18), run in the script (1024) as the system (2048). With 64, its failure stops nothing.
  local strict=3090 lenient=3154 leaving
  # The program itself is going, and no later version takes its place.
  leaving="\$Daemon=2 AND NOT UPGRADINGPRODUCTCODE"
  # Between InstallServices and StartServices; and between DeleteServices and RemoveFiles.
  action SetUpMachine $strict 'setup-machine install' 5850 'NOT REMOVE~="ALL"'
  action UnwrapServers $lenient 'mcp unwrap' 2090 "$leaving"
  action RemoveHooks $lenient 'hook uninstall --managed' 2100 "$leaving"
  action LeaveMachine $lenient 'setup-machine uninstall' 2110 "$leaving"
  # Installing the same package again would otherwise do nothing, and leave the settings that it is given unwritten.
  queries+=(-q "INSERT INTO CustomAction (Action, Type, Source, Target) VALUES ('InstallAgain', 51, 'REINSTALL', 'ALL')")
  queries+=(-q "INSERT INTO InstallExecuteSequence (Action, Condition, Sequence)
    VALUES ('InstallAgain', 'Installed AND NOT REMOVE AND NOT REINSTALL', 790)")
  # The old version goes after the new one is in, so that the hook's program is never missing.
  queries+=(-q "UPDATE InstallExecuteSequence SET Sequence = 6601 WHERE Action = 'RemoveExistingProducts'")
  # Two builds of one version replace each other (512), rather than standing side by side.
  code=$(sed -n 's/.*UpgradeCode="\([^"]*\)".*/\1/p' "$source")
  queries+=(-q "DELETE FROM Upgrade WHERE ActionProperty = 'WIX_UPGRADE_DETECTED'")
  queries+=(-q "INSERT INTO Upgrade (UpgradeCode, VersionMax, Attributes, ActionProperty)
    VALUES ('{$code}', '${version%%-*}', 512, 'WIX_UPGRADE_DETECTED')")

  # A setting is written only when it is given, so an upgrade, a repair or an uninstall leaves the value in place:
  # a registry key path (4), permanent (16), its condition judged each time (64), 64-bit (256).
  settings=$(sed -n 's/.*<Component Id="Setting\.\([A-Z_]*\)".*/\1/p' "$source")
  for name in $settings; do
    queries+=(-q "UPDATE Component SET Attributes = 340, Condition = '$name' WHERE Component = 'Setting.$name'")
  done
  settings="WIX_UPGRADE_DETECTED;WIX_DOWNGRADE_DETECTED;${settings//$'\n'/;}"
  queries+=(-q "UPDATE Property SET Value = '$settings' WHERE Property = 'SecureCustomProperties'")
  msibuild "$file" "${queries[@]}"
  # wixl knows no ARM64, whose tables are the same.
  [[ $arch == x86_64 ]] ||
    msibuild "$file" -s Hookward Hookward 'Arm64;1033' "{$(tr a-f A-F </proc/sys/kernel/random/uuid)}"
  authenticode "$file"
}
