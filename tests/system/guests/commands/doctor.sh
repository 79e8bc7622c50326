# shellcheck shell=dash disable=SC1091
. /shared_boot.sh

mount -t securityfs securityfs /sys/kernel/security
attempt doctor mitax doctor
attempt doctor-unprivileged su nobody -c 'mitax doctor'
attempt doctor-missing mitax doctor --path.procfs /missing
attempt run-missing mitax run --path.procfs /missing

# Second mounts, each with one file that tells it from the first.
mkdir -p /host/proc /host/sys
mount -t proc proc /host/proc
mount -t sysfs sysfs /host/sys
mount -t cgroup2 cgroup2 /host/sys/fs/cgroup
echo 6.12.0-moved >release
echo forceoff >smt
mount --bind release /host/proc/sys/kernel/osrelease
mount --bind smt /host/sys/devices/system/cpu/smt/control
attempt doctor-moved mitax doctor --path.procfs /host/proc --path.sysfs /host/sys
printf '%s = false\n' windows sampler calibration >mitax.toml
start_daemon moved --config mitax.toml --path.procfs /host/proc --path.sysfs /host/sys
fetch metrics moved.prom
stop_daemon

# Lockdown cannot be undone, so this comes last.
echo confidentiality >/sys/kernel/security/lockdown
mount -t tmpfs tmpfs /sys/kernel/btf
mount -t tmpfs tmpfs /sys/fs/cgroup
echo 2 >/proc/sys/kernel/kptr_restrict
attempt doctor-hindered mitax doctor
