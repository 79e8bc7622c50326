#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first process: runs /lab/script and sends the results to the host.

/bin/busybox --install -s /bin
export PATH=/usr/bin:/bin HOME=/tmp

mkdir -p /proc /sys /dev /tmp /run /etc /lab/results/out
ln -s /lab/results/out /out
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t tmpfs tmpfs /tmp
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -t tracefs tracefs /sys/kernel/tracing
ln -s /proc/self/fd /dev/fd
echo '127.0.0.1 localhost' >>/etc/hosts
ip link set lo up
if [ -e /boot/vmlinuz ]; then
	mv /boot/vmlinuz "/boot/vmlinuz-$(uname -r)"
	mount -t debugfs debugfs /sys/kernel/debug
	for module in /lab/modules/*; do
		[ ! -e "$module" ] || insmod "$module"
	done
fi

# The results have a serial port of their own, where the kernel cannot interrupt them.
case $(uname -m) in
x86_64) port=/dev/ttyS1 ;;
*) port=/dev/ttyS0 ;;
esac

finish() {
	# Whatever the script left running must not write to a file while it is archived.
	kill -STOP -1
	dmesg >/lab/results/kernel.log
	{
		stty raw -echo <&1
		tar -c -C /lab/results .
		# Changing a setting waits for the port to drain.
		stty raw <&1
	} >"$port"
	reboot -f
}

# The host sends a line when its patience ends, to learn how far the script came.
(read -r _ </dev/console && finish) &

# Work left over from the boot would add to a count of instructions, and there sleep is free.
[ ! -e /lab/settle ] || sleep 2

cd /tmp || exit
sh /lab/script </dev/null >/lab/results/stdout 2>/lab/results/stderr
echo $? >/lab/results/status
finish
