# shellcheck shell=dash disable=SC1091,SC2154
. /shared_boot.sh

configure() {
	printf '%s\n' 'interval_seconds = 1' "$@" >mitax.toml
}

# span NAME COMMAND...: scrapes before the command, and once what it did has been published.
span() {
	local name="$1"
	shift
	fetch metrics "$name-before.prom"
	"$@"
	sleep 1.5
	fetch metrics "$name-after.prom"
}

has_logged() {
	[ "$(grep -c "$1" "$daemon_name.stderr")" -ge "$2" ]
}

pause_daemon() {
	kill -STOP "$daemon"
	sleep "$1"
	kill -CONT "$daemon"
}

# The other CPU stays idle, since QEMU can starve one of two busy CPUs for seconds.
on_the_replugged_cpu() {
	service replugged taskset 2 workload read 2s
	wait $!
}

is_counting() {
	grep -q sys_enter /proc/"$(pidof mitax-holder)"/fdinfo/*
}

is_as_before() {
	meter kernel >/out/objects-after
	[ "$(cut -d , -f -3 /out/objects-after)" = "$(cut -d , -f -3 /out/objects-before)" ]
}

meter kernel >/out/objects-before
# This budget takes 1,000 samples a second of a busy CPU, which fill the ring within 16 seconds.
configure 'budget_percent = 50'
start_daemon first --config mitax.toml --state-dir /out/state
taskset 1 workload read 600s >/dev/null &
steady=$!
span usual sleep 2
span overflow pause_daemon 25
kill $steady

echo 0 >/sys/devices/system/cpu/cpu1/online
echo 1 >/sys/devices/system/cpu/cpu1/online
taskset 2 workload read 3s
sleep 1.5
span hotplug on_the_replugged_cpu

echo forceoff >smt
mount --bind smt /sys/devices/system/cpu/smt/control
# This note follows each calibration.
eventually has_logged 'virtual machine' 2
sleep 2
span smt workload read 2s
umount /sys/devices/system/cpu/smt/control
stop_daemon

# The child is killed in the middle of an experiment, from its own CPU: it could starve another.
taskset -p 1 $$ >/dev/null
(until child=$(calibrating_child); do sleep 0.02; done && sleep 0.05 && kill -KILL "$child") &
start_daemon crashed --config mitax.toml --state-dir /out/state
fetch metrics crashed.prom

printf 'calibration = false\nwindows = false\nlisten_address = "127.0.0.1:1"\n' >second.toml
attempt same-state mitax run --config second.toml --state-dir /out/state
mitax run --config second.toml --state-dir other 2>/out/second.log &
eventually grep -q listening /out/second.log
kill $!
wait $!

configure 'budget_percent = 20'
kill -HUP "$daemon"
eventually has_logged 'INFO measuring' 2
until fetch metrics reloaded.prom && grep -q 'up{probe="calibration"} 1' /out/reloaded.prom; do sleep 0.5; done

eventually is_counting
meter kernel >/out/objects-during
kill -KILL "$daemon"
attempt crashed-wait wait "$daemon"
eventually is_as_before

configure 'calibration = false' 'windows = false' 'sampler = false'
mkdir read-only full
mount -t tmpfs -o ro tmpfs read-only
mount -t tmpfs -o size=4k tmpfs full
echo filler >full/filler
for state in read-only full; do
	start_daemon $state --config mitax.toml --state-dir $state
	span $state sleep 1
	stop_daemon
done

mount -t securityfs securityfs /sys/kernel/security
# This cannot be undone, so it comes last.
echo confidentiality >/sys/kernel/security/lockdown
configure
start_daemon lockdown --config mitax.toml --state-dir /out/state
span lockdown workload read 2s
stop_daemon
