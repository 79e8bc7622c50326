# shellcheck shell=dash
# What the guests' scripts share.
set -e
printf '%s\n' root:x:0:0::/:/bin/sh nobody:x:65534:65534::/:/bin/sh >/etc/passwd

# attempt NAME COMMAND...: keeps the command's output and status, whatever they are.
attempt() {
	local name="/out/$1" status=0
	shift
	"$@" >"$name.stdout" 2>"$name.stderr" || status=$?
	echo $status >"$name.status"
}

# start_daemon NAME ARGUMENT...: runs mitax as $user or root, and returns once it serves.
# stop_daemon completes the attempt.
start_daemon() {
	daemon_name=/out/$1
	shift
	start-stop-daemon --start --chuid "${user:-root}" --exec /usr/bin/mitax -- run "$@" \
		>"$daemon_name.stdout" 2>"$daemon_name.stderr" &
	daemon=$!
	fetch healthz healthz || { cat "$daemon_name.stderr" >&2 && false; }
}

stop_daemon() {
	local status=0
	kill -TERM "$daemon"
	wait "$daemon" || status=$?
	echo $status >"$daemon_name.status"
}

# fetch ENDPOINT FILE
fetch() {
	eventually wget -qO "/out/$2" "http://127.0.0.1:15753/$1"
}

eventually() {
	for _ in $(seq 300); do
		"$@" 2>/dev/null && return
		sleep 0.2
	done
	"$@"
}

# Prints the PID of the process that calibrates, and fails while there is none.
# Its name would not do, since BusyBox's commands and the probes' holder also start as `exe`.
calibrating_child() {
	grep -ls 'calibration[-]worker' /proc/[0-9]*/cmdline | cut -d / -f 3 | grep .
}

# service NAME COMMAND...: starts the command in a cgroup of its own.
service() {
	local cgroup="/sys/fs/cgroup/$1"
	shift
	mkdir "$cgroup"
	(echo 0 >"$cgroup/cgroup.procs" && exec "$@" >/dev/null) &
}
