# shellcheck shell=bash disable=SC2154
# The Linux kinds of packaging/build, which sets the variables.

linux_programs() {
  program "$arch-unknown-linux-gnu" hookward "$1" "${2:-}"
  [[ $quick ]] || warn_of_newer_libc "$1/hookward"
  # Every tool call waits for it to load.
  program "$arch-unknown-linux-gnu" hookward-hook "$1" "${2:-link-static}"
}

# newest_libc PROGRAM: the version of glibc that it needs.
newest_libc() {
  readelf --version-info "$1" | sed -n 's/.*GLIBC_\([0-9.]*\).*/\1/p' | sort -uV | tail -n 1
}

# A program that is linked on a newer system would not start on RHEL 9 or Amazon Linux 2023.
warn_of_newer_libc() {
  local needed
  command -v readelf >/dev/null || return 0
  needed=$(newest_libc "$1")
  [[ $(printf '%s\n' "$needed" 2.34 | sort -V | tail -n 1) != 2.34 ]] || return 0
  [[ ! ${CI:-} ]] || fail "${1##*/} needs glibc $needed, and a release must run with 2.34."
  echo "warning: ${1##*/} needs glibc $needed. Build on Debian 12 for a program that runs with 2.34." >&2
}

device_tree() {
  linux_programs "$1/usr/bin"
  documents "$1/usr/bin/hookward" "$1/usr/share"
  examples "$1/usr/share"
  install -D -m 644 -t "$1/usr/share/hookward/devcontainer-feature" "$packaging/devcontainer/devcontainer-feature.json"
  install -m 755 "$packaging/devcontainer/install.sh" "$1/usr/share/hookward/devcontainer-feature/"
  install -D -m 644 "$packaging/linux/hookward.service" "$1/usr/lib/systemd/system/hookward.service"
}

# make_deb NAME SCRIPTS DESCRIPTION: packs the tree in $work.
make_deb() {
  need dpkg-deb dpkg
  need readelf binutils
  local name=$1 debian_arch=amd64 compression=(-Zxz -z9) libc libgcc=''
  [[ $arch == x86_64 ]] || debian_arch=arm64
  [[ ! $quick ]] || compression=(-Znone)
  libc=$(newest_libc "$work/usr/bin/$name")
  [[ $(readelf --dynamic "$work/usr/bin/$name") != *libgcc_s* ]] || libgcc=', libgcc-s1'
  mv "$work/usr/share/zsh/"{site-functions,vendor-completions}
  mkdir "$work/DEBIAN"
  install -m 755 "$2"/{postinst,prerm,postrm} "$work/DEBIAN/"
  (cd "$work" && find usr -type f -exec md5sum {} + | sort -k 2) >"$work/DEBIAN/md5sums"
  [[ ! -d $work/etc ]] || find "$work/etc" -type f -printf '/etc/%P\n' >"$work/DEBIAN/conffiles"
  cat >"$work/DEBIAN/control" <<CONTROL
Package: $name
Version: ${version/-/\~}
Architecture: $debian_arch
Maintainer: ${HOOKWARD_MAINTAINER:-Hookward}
Section: admin
Priority: optional
Installed-Size: $(du -sk "$work" | cut -f 1)
Depends: libc6${libc:+ (>= $libc)}$libgcc
Recommends: ca-certificates
Description: $3
CONTROL
  dpkg-deb --root-owner-group "${compression[@]}" --build "$work" "$out/${name}_${version}_$debian_arch.deb" >/dev/null
}

build_deb() {
  device_tree "$work"
  make_deb hookward "$packaging/linux" "Sees and governs what AI coding agents do"
}

build_console_deb() {
  program "$arch-unknown-linux-gnu" hookward-console "$work/usr/bin"
  documents "$work/usr/bin/hookward-console" "$work/usr/share"
  install -D -m 644 -t "$work/usr/lib/systemd/system" "$packaging/console/hookward-console.service"
  # It may come to hold a database's password.
  install -D -m 600 "$packaging/console/default" "$work/etc/default/hookward-console"
  make_deb hookward-console "$packaging/console" "Shows which machines Hookward protects"
}

build_rpm() {
  need rpmbuild "rpm or rpm-build"
  local payload=w9.xzdio file=hookward-$version-1.$arch.rpm
  [[ ! $quick ]] || payload=w0.gzdio
  device_tree "$work/tree"
  rpmbuild -bb --quiet --target "$arch-linux" --define "_topdir $work" --define "_dbpath $work/db" \
    --define "_rpmdir $out" --define "_rpmfilename $file" --define "_binary_payload $payload" \
    --define "hookward_version ${version/-/\~}" --define "hookward_tree $work/tree" \
    --define "_sourcedir $packaging/linux" "$packaging/linux/hookward.spec"
  [[ ! ${HOOKWARD_GPG_KEY:-} ]] ||
    rpmsign --addsign --define "__gpg $(command -v gpg)" --define "_gpg_name $HOOKWARD_GPG_KEY" "$out/$file"
}

build_tar() {
  linux_programs "$work"
  archive "$work" "linux-$arch"
}

build_static() {
  need readelf binutils
  linux_programs "$work" static
  [[ $(readelf --program-headers "$work"/*) != *INTERP* ]] || fail "these programs are not static."
  archive "$work" "linux-$arch-static"
}
