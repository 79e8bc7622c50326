# shellcheck shell=dash disable=SC1091,SC2154
. daemon.sh
trap 'journalctl --unit mitax --lines 30 >&2' EXIT

# The shell would run busybox's own.
dpkg() {
	PATH=/usr/sbin:/usr/bin /usr/bin/dpkg "$@"
}

property() {
	systemctl show --value --property "$1" mitax
}

# measure NAME: the same load each time. It starts at once, since the first windows are close together.
measure() {
	await metrics "$MITAX_PORT"
	in_service load.service workload read 5s >/dev/null
	catch_up
	scrape "$1"
}

# describe NAME: how the service is confined.
describe() {
	cp "/proc/$(property MainPID)/status" "/out/$1.status"
	systemd-analyze security mitax | tail -n 1 >"/out/$1.security"
	journalctl --sync
	journalctl --output cat "_SYSTEMD_INVOCATION_ID=$(property InvocationID)" >"/out/$1.log"
}

# The package returns once the service is ready, so the first request must succeed.
dpkg --force-depends --install /lab/mitax.deb
scrape installed
measure packaged
describe packaged
start-stop-daemon --start --chuid nobody:root --name none --startas /usr/bin/mitax -- history >/out/history

echo 'budget = 1' >>/etc/mitax/mitax.toml
systemctl reload mitax
has_complained() { property StatusText | grep budget >/out/complaint; }
await has_complained
sed -i '$d' /etc/mitax/mitax.toml

echo 2 >/proc/sys/kernel/perf_event_paranoid
rm /etc/systemd/system/mitax.service.d/perf-paranoid.conf
systemctl daemon-reload
systemctl restart mitax
measure least
sleep 100
property NRestarts >/out/restarts
describe least

kill -STOP "$(property MainPID)"
sleep 90
has_restarted() { [ "$(property NRestarts)$(property ActiveState)" = 1active ]; }
await has_restarted
property NRestarts >>/out/restarts
systemctl stop mitax
property Result >/out/result

launch_mitax
measure root
stop_mitax

systemctl start mitax
dpkg --purge mitax
pidof mitax >/out/left || true
find /etc /usr /var/lib -name '*mitax*' >>/out/left
