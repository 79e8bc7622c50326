# shellcheck shell=dash disable=SC1091,SC2034,SC2154
. daemon.sh
OUT=/out/$NAME
STATE=$OUT/state
mkdir -p /state "$OUT"
cp -r /state "$STATE"

seconds_up() {
	cut -d. -f1 /proc/uptime
}

is_decided() {
	scrape verdict
	grep -q '^mitax_update_info{state="no_baseline"' "$OUT/verdict.prom" ||
		grep '^mitax_update_slowdown_info' "$OUT/verdict.prom" | grep -qv 'state="measuring"'
}

# A real baseline has a day of samples. A larger budget makes up for some of that.
start_mitax 'budget_percent = 5'
for job in $JOBS; do
	for _ in $(seq "$REPEAT"); do
		in_service "$job" sh -e "/jobs/$job" >/dev/null
	done
done
sleep 35
until is_decided || [ "$(seconds_up)" -gt 400 ]; do
	sleep 5
done
seconds_up >"$OUT/uptime"
stop_mitax

# A restart adds a calibration, as the hours do on a real host.
start_mitax
stop_mitax
mitax history --state-dir "$STATE" >&2
