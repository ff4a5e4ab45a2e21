# shellcheck shell=bash disable=SC2154
# The Linux kinds of packaging/build, which sets the variables.

linux_programs() {
  program "$arch-unknown-linux-gnu" hookward "$1" "${2:-}"
  # Every tool call waits for it to load.
  program "$arch-unknown-linux-gnu" hookward-hook "$1" "${2:-link-static}"
}

device_tree() {
  linux_programs "$1/usr/bin"
  documents "$1/usr/bin/hookward" "$1/usr/share"
  examples "$1/usr/share"
  install -D -m 644 "$packaging/linux/hookward.service" "$1/usr/lib/systemd/system/hookward.service"
}

# make_deb NAME SCRIPTS DESCRIPTION: packs the tree in $work.
make_deb() {
  need dpkg-deb dpkg
  need readelf binutils
  local name=$1 debian_arch=amd64 compression=(-Zxz -z9) libc libgcc=''
  [[ $arch == x86_64 ]] || debian_arch=arm64
  [[ ! $quick ]] || compression=(-Znone)
  libc=$(readelf --version-info "$work/usr/bin/$name" | sed -n 's/.*GLIBC_\([0-9.]*\).*/\1/p' | sort -uV | tail -n 1)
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
