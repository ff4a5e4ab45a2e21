# Packs a finished tree: see build.sh. The programs stay as they are, byte for byte.
%global debug_package %{nil}
%global __os_install_post %{nil}
%global _build_id_links none

Name: hookward
Version: %{hookward_version}
Release: 1
Summary: Sees and governs what AI coding agents do
License: Apache-2.0
Recommends: ca-certificates

%description
Hookward writes hooks into AI coding agents' machine policy, judges each tool
call against signed rules, and reports coverage to a console.

%install
cp -a "%{hookward_tree}/." "%{buildroot}"

%post -f %{_sourcedir}/postinst

%preun -f %{_sourcedir}/prerm

%postun -f %{_sourcedir}/postrm

%files
/usr/bin/hookward
/usr/bin/hookward-hook
/usr/lib/systemd/system/hookward.service
/usr/share/bash-completion/completions/hookward
/usr/share/fish/vendor_completions.d/hookward.fish
/usr/share/hookward
/usr/share/zsh/site-functions/_hookward
%doc /usr/share/man/man1/*
%license /usr/share/doc/hookward
