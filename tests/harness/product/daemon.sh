# shellcheck shell=dash
# For scripts that watch a running mitax: `. daemon.sh`.
set -eu
: "${OUT:=/out}" "${MITAX_PORT:=15753}"

# Waits up to two minutes for a command to succeed.
await() {
	tries=240
	until "$@" >/dev/null 2>&1; do
		[ $((tries -= 1)) -gt 0 ] || { echo "gave up waiting for: $*" >&2 && return 1; }
		sleep 0.5
	done
}

metrics() {
	wget -qO- "http://127.0.0.1:$1/metrics"
}

scrape() {
	metrics "$MITAX_PORT" >"$OUT/$1.prom"
}

busy_seconds() {
	metrics "$MITAX_PORT" | grep '^mitax_cpu_busy_seconds_total'
}

has_published_since() {
	busy_now=$(busy_seconds) && [ "$busy_now" != "$1" ]
}

await_publication() {
	await has_published_since "$(busy_seconds)"
}

# Waits until the metrics hold all the work so far. No fixed time will do, since intervals can grow.
catch_up() {
	# The next figures may have been read just before the work ended.
	await_publication
	await_publication
}

is_measuring() {
	metrics "$MITAX_PORT" | grep -q '^mitax_kernel_entries_total{cause="syscall"'
}

# Each argument is a line of the config.
launch_mitax() {
	printf '%s\n' "listen_address = \"127.0.0.1:$MITAX_PORT\"" "$@" >mitax.toml
	mitax run --config mitax.toml --state-dir "${STATE:-state}" >&2 &
	mitax=$!
}

# Returns once calibration is over and a window has been counted.
start_mitax() {
	launch_mitax "$@"
	await is_measuring
}

stop_mitax() {
	kill "$mitax"
	wait "$mitax"
}

# Appends what mitax is using to the file $1.
footprint() {
	meter process "$mitax" >>"$OUT/$1"
}

# Runs a command in the cgroup $1, which is created if need be.
in_service() (
	mkdir -p "${CGROUPS:=/sys/fs/cgroup}/$1"
	echo 0 >"$CGROUPS/$1/cgroup.procs"
	shift
	exec "$@"
)
