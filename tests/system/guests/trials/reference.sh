# shellcheck shell=dash disable=SC1091
. /shared_boot.sh

# The lab's CPU is a Zen 1. With SMT, its guests must be able to have a second thread too.
echo on >smt
mount --bind smt /sys/devices/system/cpu/smt/control

attempt doctor mitax doctor
attempt trial mitax trial reference --output /out/reference.json --json --runs 2 -- workload getpid 100000
attempt record mitax record --reference /out/reference.json --output /out/recording.json -- workload getpid 1000000

refuse() {
	attempt "$1" mitax trial reference --output refused.json
}

attempt no-access su nobody -c 'mitax trial reference --output refused.json'
rm /boot/vmlinuz-*
refuse no-image
rm /usr/bin/qemu-system-*
refuse no-qemu
rm /dev/kvm
refuse no-kvm
attempt doctor-without mitax doctor
[ ! -e refused.json ]
