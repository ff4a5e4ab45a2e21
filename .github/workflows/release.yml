# A tag vVERSION builds every package and drafts a release. Each is signed if its secrets are set: see docs/packages.md.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  linux:
    strategy:
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.os }}
    # The programs need the C library's symbols that they were linked with. Here those are all in glibc 2.34.
    container: rust:1.95-bookworm
    env:
      RUSTUP_TOOLCHAIN: "1.95.0"
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: apt-get update && apt-get install -y rpm
      - run: packaging/build deb rpm tar static console-deb
      - name: Hold the device's packages under 10 MB
        run: test -z "$(find target/packages \( -name 'hookward_*.deb' -o -name '*.rpm' \) -size +9999999c)"
      - uses: actions/upload-artifact@v4
        with:
          name: packages-${{ matrix.os }}
          path: target/packages/hookward*

  macos:
    runs-on: macos-latest
    env:
      MACOSX_DEPLOYMENT_TARGET: "12.0"
      HOOKWARD_APPLE_APPLICATION: ${{ vars.APPLE_APPLICATION }}
      HOOKWARD_APPLE_INSTALLER: ${{ vars.APPLE_INSTALLER }}
      HOOKWARD_APPLE_NOTARY_KEY_ID: ${{ vars.APPLE_NOTARY_KEY_ID }}
      HOOKWARD_APPLE_NOTARY_ISSUER: ${{ vars.APPLE_NOTARY_ISSUER }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target x86_64-apple-darwin,aarch64-apple-darwin
      - name: Build before any key is on the runner
        run: |
          for name in hookward hookward-hook; do
            cargo build --profile dist --locked --bin "$name" --target x86_64-apple-darwin --target aarch64-apple-darwin
            mkdir -p programs
            lipo -create -output "programs/$name" target/*-apple-darwin/dist/"$name"
          done
      - name: Package, sign and notarize
        env:
          P12: ${{ secrets.APPLE_P12 }}
          P12_PASSWORD: ${{ secrets.APPLE_P12_PASSWORD }}
          NOTARY_KEY: ${{ secrets.APPLE_NOTARY_KEY }}
        run: |
          if [[ $P12 ]]; then
            keychain=$RUNNER_TEMP/signing.keychain-db password=$(uuidgen)
            base64 --decode <<<"$P12" >"$RUNNER_TEMP/signing.p12"
            security create-keychain -p "$password" "$keychain"
            security unlock-keychain -p "$password" "$keychain"
            security import "$RUNNER_TEMP/signing.p12" -P "$P12_PASSWORD" -A -f pkcs12 -k "$keychain"
            security set-key-partition-list -S apple-tool:,apple: -k "$password" "$keychain" >/dev/null
            security list-keychains -d user -s "$keychain"
          fi
          if [[ $NOTARY_KEY ]]; then
            export HOOKWARD_APPLE_NOTARY_KEY=$RUNNER_TEMP/notary.p8
            printf '%s\n' "$NOTARY_KEY" >"$HOOKWARD_APPLE_NOTARY_KEY"
          fi
          packaging/build pkg --from programs
      - name: Install, test and remove it
        run: |
          sudo installer -pkg target/packages/*.pkg -target /
          sleep 5
          sudo /Library/Hookward/bin/hookward selftest
          sudo /Library/Hookward/share/uninstall --purge
      - uses: actions/upload-artifact@v4
        with:
          name: packages-macos
          path: target/packages/hookward*

  windows:
    strategy:
      matrix:
        include:
          - { os: windows-latest, arch: x86_64 }
          - { os: windows-11-arm, arch: aarch64 }
    runs-on: ${{ matrix.os }}
    env:
      # So that a device needs no Visual C++ runtime.
      RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo build --profile dist --locked --no-default-features
      - uses: actions/upload-artifact@v4
        with:
          name: windows-${{ matrix.arch }}
          path: target/dist/hookward*.exe

  sign:
    needs: [linux, macos, windows]
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          pattern: packages-*
          merge-multiple: true
          path: target/packages
      - uses: actions/download-artifact@v4
        with:
          pattern: windows-*
          path: programs
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: sudo apt-get update && sudo apt-get install -y wixl msitools osslsigncode rpm
      - name: Make the MSIs, sign, and list
        env:
          PFX: ${{ secrets.WINDOWS_PFX }}
          HOOKWARD_WINDOWS_SIGN_COMMAND: ${{ secrets.WINDOWS_SIGN_COMMAND }}
          HOOKWARD_WINDOWS_PFX_PASSWORD: ${{ secrets.WINDOWS_PFX_PASSWORD }}
          HOOKWARD_WINDOWS_TIMESTAMP_URL: ${{ vars.WINDOWS_TIMESTAMP_URL }}
          GPG_PRIVATE_KEY: ${{ secrets.GPG_PRIVATE_KEY }}
          HOOKWARD_GPG_KEY: ${{ vars.GPG_KEY }}
        run: |
          if [[ $PFX ]]; then
            export HOOKWARD_WINDOWS_PFX=$RUNNER_TEMP/signing.pfx
            base64 --decode <<<"$PFX" >"$HOOKWARD_WINDOWS_PFX"
          fi
          if [[ $HOOKWARD_GPG_KEY ]]; then
            gpg --batch --import <<<"$GPG_PRIVATE_KEY"
            rpmsign --addsign --define "__gpg $(command -v gpg)" --define "_gpg_name $HOOKWARD_GPG_KEY" target/packages/*.rpm
          fi
          for arch in x86_64 aarch64; do
            packaging/build msi --arch "$arch" --from "programs/windows-$arch"
          done
          packaging/build sbom
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: target/packages

  try-msi:
    needs: sign
    strategy:
      matrix:
        include:
          - { os: windows-latest, arch: x86_64 }
          - { os: windows-11-arm, arch: aarch64 }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release
      - name: Install, test and remove it
        shell: pwsh
        run: |
          function Invoke-Installer([string] $verb) {
            $file = (Get-Item 'hookward-*-windows-${{ matrix.arch }}.msi').FullName
            $code = (Start-Process msiexec -ArgumentList $verb, $file, '/qn' -Wait -PassThru).ExitCode
            if ($code -ne 0) { throw "msiexec $verb ended with $code" }
          }
          Invoke-Installer /i
          Start-Sleep -Seconds 10
          & "$env:ProgramFiles\Hookward\hookward.exe" selftest
          if ($LASTEXITCODE -ne 0) { throw 'the self-test failed' }
          Invoke-Installer /x

  publish:
    needs: try-msi
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release
          path: target/packages
      - name: Draft the release, if the tag names the version that was built
        if: github.ref_type == 'tag'
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          test -f "target/packages/hookward-${GITHUB_REF_NAME#v}.cdx.json"
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes target/packages/*
