# shellcheck shell=dash
# Follows services.sh. The daemon and perf watch the same minute of each server.
for server in redis postgres; do
	"start_$server"
	cgroup=$SLICE/$server.service
	start_own_mitax
	perf record --quiet --output perf.data --all-cpus -g --freq 199 --event cpu-clock --cgroup "$cgroup" -- \
		perf stat --json-output --output counts --all-cpus \
		--event task-clock,raw_syscalls:sys_enter,context-switches \
		--event sched:sched_switch --filter 'prev_state & 3' \
		--cgroup "$cgroup" -- sleep "${DURATION:?}"
	wget -qO "$OUT/$server-live.json" "http://127.0.0.1:$MITAX_PORT/live.json"
	stop_own_mitax
	stop_services
	grep '^{' counts >"$OUT/$server-counts.jsonl"
	perf script --input perf.data --fields ip,sym >"$OUT/$server-stacks.txt"
done
