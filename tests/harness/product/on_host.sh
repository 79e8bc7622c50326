# shellcheck shell=dash
# For scripts that run services on this machine: `. on_host.sh`. It cleans up when they exit.
# The machine's own mitax may be listening on the usual port.
: "${MITAX_PORT:=15756}"
# shellcheck source-path=SCRIPTDIR
. daemon.sh
export no_proxy=127.0.0.1

hierarchy=$(findmnt --noheadings --first-only --types cgroup2 --output TARGET) ||
	{ echo "this check needs cgroup v2" >&2 && exit 1; }
SLICE=check$$.slice
CGROUPS=$hierarchy/$SLICE
mkdir "$CGROUPS"

# Ends the processes of every service, and removes their cgroups.
stop_services() {
	for cgroup in "$CGROUPS"/*/; do
		[ ! -d "$cgroup" ] || xargs -r kill <"$cgroup/cgroup.procs" 2>/dev/null || true
	done
	for cgroup in "$CGROUPS"/*/; do
		[ ! -d "$cgroup" ] || await remove_cgroup "$cgroup"
	done
}

# A service may have started another process just before it was told to end.
remove_cgroup() {
	rmdir "$1" || { xargs -r kill <"$1/cgroup.procs" && false; }
}

clean_up() {
	kill "${mitax-}" 2>/dev/null || true
	kill "${node-}" 2>/dev/null || true
	stop_services
	rmdir "$CGROUPS"
}
trap clean_up EXIT
trap 'exit 1' HUP INT TERM

# Starts a command in the background, in the cgroup $1.service.
start_service() {
	cgroup=$CGROUPS/$1.service
	shift
	mkdir -p "$cgroup"
	{ echo 0 >"$cgroup/cgroup.procs" && exec "$@"; } &
}

# A daemon that cannot have the port exits, and whoever has it must not be measured instead.
start_own_mitax() {
	launch_mitax
	sleep 1
	kill -0 "$mitax"
	await is_measuring
}

stop_own_mitax() {
	stop_mitax
	unset mitax
}
