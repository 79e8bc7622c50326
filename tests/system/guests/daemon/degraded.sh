# shellcheck shell=dash disable=SC1091,SC2034
. /shared_boot.sh

# observe NAME SETTING...: runs the daemon under load with those lines in its config.
observe() {
	local name="$1"
	shift
	printf '%s\n' 'interval_seconds = 1' "$@" >mitax.toml
	start_daemon "$name" --config mitax.toml
	workload pipe 3s >/dev/null
	fetch metrics "$name.prom"
	stop_daemon
}

mitax calibrate --output profile.json >/dev/null

observe no-windows 'windows = false'
observe no-sampler 'sampler = false'
observe no-calibration 'calibration = false'
observe nothing 'windows = false' 'sampler = false' 'calibration = false'
observe profile 'calibration = false' 'profile = "profile.json"'

# As on a kernel that was built without CONFIG_DEBUG_INFO_BTF.
mount -t tmpfs tmpfs /sys/kernel/btf
observe no-btf
umount /sys/kernel/btf

# No perf event opens on a CPU that is not there, and the tracepoints do not mind.
echo 0,63 >online
mount --bind online /sys/devices/system/cpu/online
observe no-perf
umount /sys/devices/system/cpu/online

user=nobody
observe unprivileged
