# shellcheck shell=bash disable=SC2154
# The macOS kind of packaging/build, which sets the variables. One package serves both processors.

build_pkg() {
  need pkgbuild "Xcode's command line tools on a Mac"
  local home=$work/tree/Library/Hookward file=$out/hookward-$version-macos.pkg name processor signing=()
  mkdir -p "$home/bin" "$work/tree/Library/LaunchDaemons" "$work/scripts"
  for name in hookward hookward-hook; do
    if [[ $from ]]; then
      program universal "$name" "$home/bin"
    else
      for processor in x86_64 aarch64; do program "$processor-apple-darwin" "$name" "$work/$processor"; done
      lipo -create -output "$home/bin/$name" "$work"/{x86_64,aarch64}/"$name"
    fi
    [[ ! ${HOOKWARD_APPLE_APPLICATION:-} ]] || codesign --force --timestamp --options runtime \
      --identifier "dev.hookward.$name" --sign "$HOOKWARD_APPLE_APPLICATION" "$home/bin/$name"
  done
  archive "$home/bin" macos
  documents "$home/bin/hookward" "$home/share"
  examples "$home/share"
  install -m 755 "$packaging/macos/uninstall" "$home/share/uninstall"
  install -m 644 "$packaging/macos/dev.hookward.agent.plist" "$work/tree/Library/LaunchDaemons/"
  install -m 755 "$packaging/macos/postinstall" "$work/scripts/"

  pkgbuild --root "$work/tree" --install-location / --ownership recommended --scripts "$work/scripts" \
    --identifier dev.hookward.agent --version "$version" "$work/hookward.pkg"
  [[ ! ${HOOKWARD_APPLE_INSTALLER:-} ]] || signing=(--timestamp --sign "$HOOKWARD_APPLE_INSTALLER")
  productbuild --distribution "$packaging/macos/distribution.xml" --package-path "$work" \
    ${signing[@]+"${signing[@]}"} "$file"
  if [[ ${HOOKWARD_APPLE_NOTARY_KEY:-} ]]; then
    xcrun notarytool submit "$file" --wait --key "$HOOKWARD_APPLE_NOTARY_KEY" \
      --key-id "$HOOKWARD_APPLE_NOTARY_KEY_ID" --issuer "$HOOKWARD_APPLE_NOTARY_ISSUER"
    # This is the step that fails if Apple refused the package.
    xcrun stapler staple "$file"
  fi
}
