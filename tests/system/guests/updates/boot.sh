# shellcheck shell=dash disable=SC1091,SC2034
. daemon.sh
STATE=/out/state
mkdir -p /state
cp -r /state $STATE

# Each start adds a calibration, as the hours do on a real host.
restart() {
	start_mitax 'interval_seconds = 1'
	scrape restart
	stop_mitax
}

# Runs a command as the service /app, and gives the daemon time to price the mitigations' part.
measure() {
	start_mitax 'interval_seconds = 1'
	sleep 32 &
	in_service app workload time "$@" >/out/work
	wait $!
	while [ -n "${UNTIL_JUDGED:-}" ] && scrape verdict && grep -q '^mitax_update_slowdown_info.*state="measuring"' /out/verdict.prom; do
		sleep 10
	done
	scrape verdict
	wget -qO /out/page.html "http://127.0.0.1:$MITAX_PORT/"
	stop_mitax
	mitax history --state-dir $STATE >&2
	mitax history --state-dir $STATE --json >/out/history.json
}

# The same, and waits the few minutes until the daemon has judged the whole change.
judge() {
	UNTIL_JUDGED=1 measure "$@"
}
