# shellcheck shell=bash disable=SC2154
# The macOS kind of packaging/build, which sets the variables. One package serves both processors.

# Intune knows that a package is installed only by an application's id and version.
application() {
  local contents=$1/Contents
  mkdir -p "$contents/MacOS" "$contents/Resources"
  sed "s/@VERSION@/${version%%-*}/" "$packaging/macos/Info.plist" >"$contents/Info.plist"
  install -m 755 "$packaging/macos/open-status" "$contents/MacOS/Hookward"
  install -m 755 "$packaging/macos/status.command" "$contents/Resources/"
  [[ ! ${HOOKWARD_APPLE_APPLICATION:-} ]] ||
    codesign --force --timestamp --options runtime --sign "$HOOKWARD_APPLE_APPLICATION" "$1"
}

build_pkg() {
  # As distribution.xml has it. Without this, C code is built for the system that builds it.
  local -x MACOSX_DEPLOYMENT_TARGET=12.0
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
  application "$work/tree/Applications/Hookward.app"
  sed "s/@VERSION@/${version%%-*}/" "$packaging/macos/distribution.xml" >"$work/distribution.xml"

  pkgbuild --root "$work/tree" --install-location / --ownership recommended --scripts "$work/scripts" \
    --component-plist "$packaging/macos/components.plist" \
    --identifier dev.hookward.agent --version "$version" "$work/hookward.pkg"
  [[ ! ${HOOKWARD_APPLE_INSTALLER:-} ]] || signing=(--timestamp --sign "$HOOKWARD_APPLE_INSTALLER")
  productbuild --distribution "$work/distribution.xml" --package-path "$work" \
    ${signing[@]+"${signing[@]}"} "$file"
  if [[ ${HOOKWARD_APPLE_NOTARY_KEY:-} ]]; then
    xcrun notarytool submit "$file" --wait --key "$HOOKWARD_APPLE_NOTARY_KEY" \
      --key-id "$HOOKWARD_APPLE_NOTARY_KEY_ID" --issuer "$HOOKWARD_APPLE_NOTARY_ISSUER"
    # This is the step that fails if Apple refused the package.
    xcrun stapler staple "$file"
  fi
}
