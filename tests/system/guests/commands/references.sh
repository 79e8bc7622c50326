# shellcheck shell=dash
set -e
mkdir stubs
for name in update-grub reboot; do
	printf '#!/bin/sh\necho %s >>/out/calls\n' $name >stubs/$name
	chmod +x stubs/$name
done
# BusyBox's shell would prefer its own reboot.
sed "s|^ *reboot\$|$PWD/stubs/reboot|" /usr/bin/per-boot >per-boot
PATH=$PWD/stubs:$PATH

echo quiet >cmdline
mount --bind cmdline /proc/cmdline
sh per-boot
sh per-boot 2>/out/second.txt || true
umount /proc/cmdline
GRUB_CMDLINE_LINUX_DEFAULT=quiet
# shellcheck source=/dev/null
. /etc/default/grub.d/*.cfg
echo "$GRUB_CMDLINE_LINUX_DEFAULT" >/out/options

sh per-boot >/dev/null
cp /var/lib/mitax/references/*.json /out/cloud-init.json

mitax run --state-dir state &
sleep 40
kill $!
wait $!
cp state/reference-*.json /out/daemon.json
