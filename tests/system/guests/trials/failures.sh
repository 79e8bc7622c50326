# shellcheck shell=dash disable=SC1091,SC2016
. /shared_boot.sh

guests() {
	pidof qemu-system-x86_64 | wc -w
}

has_guests() {
	[ "$(guests)" = "$1" ]
}

files() {
	find / /tmp /dev -xdev -not -path '/lab/results/*' | sort
}

seq 100000 >text
attempt no-kernel mitax trial kernel text -- true
attempt panic mitax trial flags initcall_blacklist=populate_rootfs -- true
attempt hang mitax trial flags nopti --timeout 90s -- sleep 1000
guests >/out/after-failures

mkdir /work
cd /work || exit
echo seen >named
echo hidden >secret
attempt confined mitax trial flags nopti --file named --file /bin/busybox -- sh -c '
	{ busybox id -u; echo * /sys/class/net/* /sys/block/*; : >/tmp/scratch; (: >named); } >&2
	exit 7'

before=$(files)
echo 'excluded_cpus = [0]' >/out/mitax.toml
mitax trial reference --config /out/mitax.toml --output reference.json &
trial=$!
until has_guests 2; do
	kill -0 $trial
	sleep 1
done
for guest in $(pidof qemu-system-x86_64); do
	sed -n 's/^Cpus_allowed_list:\s*//p' /proc/"$guest"/task/*/status
done | sort -u >/out/cpus
kill -9 $trial
eventually has_guests 0 || true
guests >/out/after-kill
echo "$before" >/out/files-before
files >/out/files-after
