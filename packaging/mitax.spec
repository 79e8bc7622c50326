# scripts/build-rpm lays out the tree. The binary is static, and may be of another architecture.
%global __os_install_post %{nil}
%global _build_id_links none
%global _binary_payload w9.gzdio

Name: mitax
Version: %{mitax_version}
Release: 1
Summary: Measures what CPU vulnerability mitigations cost a live server
License: MIT
AutoReqProv: no
Requires: systemd, /usr/bin/kill
Suggests: qemu-kvm-core

%description
mitax estimates the CPU time that KPTI, IBPB, buffer clears, retpolines and
other mitigations take from the running workload, by mechanism and by service,
and serves it to Prometheus. It never changes the mitigations.

%install
cp -a %{tree}/. %{buildroot}

%post
systemd-sysusers mitax.conf
[ "$1" -gt 1 ] || systemctl --quiet enable mitax.service
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload
	if [ "$1" -gt 1 ]; then verb=try-restart; else verb=start; fi
	systemctl "$verb" mitax.service || echo "mitax did not start: see journalctl -u mitax" >&2
fi

%preun
if [ "$1" = 0 ]; then
	systemctl --quiet disable mitax.service
	[ ! -d /run/systemd/system ] || systemctl stop mitax.service
fi

%postun
[ ! -d /run/systemd/system ] || systemctl daemon-reload

%files
%defattr(-, root, root)
%dir /etc/mitax
%config(noreplace) /etc/mitax/mitax.toml
/usr/bin/mitax
/usr/lib/systemd/system/mitax.service
/usr/lib/sysusers.d/mitax.conf
/usr/share/bash-completion/completions/mitax
/usr/share/doc/mitax
/usr/share/fish/*/mitax.fish
/usr/share/man/man1/mitax*
/usr/share/mitax
/usr/share/zsh/*/_mitax
