# shellcheck shell=dash
# Follows services.sh. The daemon and perf watch the same minute of each server.
# perf chooses tasks by name, since events of one cgroup or process would make each switch slower.
: "${DURATION:?}" "${HERTZ:?}"
for name_and_program in redis:redis-server postgres:postgres; do
	server=${name_and_program%:*} program=${name_and_program#*:}
	"start_$server"
	start_own_mitax
	perf record --quiet --output perf.data --all-cpus -g --freq "$HERTZ" --event cpu-clock -- \
		perf stat --json-output --output counts --all-cpus \
		--event raw_syscalls:sys_enter --filter "comm == \"$program\"" \
		--event sched:sched_switch --filter "prev_comm == \"$program\"" \
		--event sched:sched_switch --filter "prev_comm == \"$program\" && prev_state & 3" \
		-- sleep "$DURATION"
	wget -qO "$OUT/$server-live.json" "http://127.0.0.1:$MITAX_PORT/live.json"
	stop_own_mitax
	stop_services
	grep '^{' counts >"$OUT/$server-counts.jsonl"
	perf script --input perf.data --comms "$program" --fields ip,sym >"$OUT/$server-stacks.txt"
done
