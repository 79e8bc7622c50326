# shellcheck shell=dash
# Every monitor in turn, round after round, in one boot.
. servers.sh
FOREVER=100000

start_none() { :; }

start_exact() {
	mitax record --exact --output exact.json -- sh -c "echo \$\$ >ready; exec sleep $FOREVER" >&2 &
	await test -s ready
	monitor=$(cat ready)
	rm ready
}

start_bpftrace() {
	bpftrace -e '
		tracepoint:raw_syscalls:sys_enter { @start[tid] = nsecs; }
		tracepoint:raw_syscalls:sys_exit /@start[tid]/ {
			@latency = hist(nsecs - @start[tid]);
			delete(@start[tid]);
		}' >bpftrace.log &
	monitor=$!
	await has_programs 2
}

start_syscount() {
	syscount -L >syscount.log &
	monitor=$!
	await has_programs 2
}

# Attaching follows loading at once.
has_programs() {
	[ "$(cat /proc/"$monitor"/fdinfo/* | grep -c '^prog_type')" -ge "$1" ]
}

# A monitor that is always attached shows in a moment. mitax has at most a window a second.
measure() {
	case $1 in
	mitax) seconds=2 requests=40000 ;;
	none) seconds=0.5 requests=20000 ;;
	*) seconds=0.1 requests=2000 ;;
	esac
	workload getpid ${seconds}s >>"$OUT/$1.getpid"
	workload pipe ${seconds}s >>"$OUT/$1.pipe"
	redis-benchmark -p "$REDIS_PORT" -c 4 -n $requests -t get --csv >rate.csv
	tail -n 1 rate.csv | cut -d '"' -f 4 >>"$OUT/$1.redis"
}

start_redis
for _ in 1 2 3; do
	for name in none mitax exact bpftrace syscount; do
		monitor=
		start_$name
		last=$!
		sleep 2
		measure $name
		case $name in
		none) ;;
		mitax) stop_mitax ;;
		*) kill "$monitor" && { wait $last || true; } ;;
		esac
		# Detaching ends in the background.
		sleep 1
	done
done
