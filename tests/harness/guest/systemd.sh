#!/bin/busybox sh
# shellcheck shell=dash
# Runs before init.sh: unpacks Debian, and boots its systemd with init.sh as a service.
set -e
/bin/busybox --install -s /bin

mkdir /debian
mount -t tmpfs -o mode=755 tmpfs /debian
cd /debian
tar -xf /debian.tar
ln -s usr/bin usr/sbin usr/lib usr/lib64 .
mkdir -p dev proc sys run tmp var/lib/dpkg
cp -a /init /lab .
cp /bin/busybox /usr/bin/* usr/bin
# Only a package is to provide it.
mv usr/bin/mitax lab
chroot . /usr/bin/busybox --install -s /usr/bin

printf '%s\n' root:x:0:0::/:/bin/sh nobody:x:65534:65534::/:/bin/sh >etc/passwd
echo root:x:0: >etc/group
echo 0123456789abcdef0123456789abcdef >etc/machine-id

# Its mounts would hide systemd's own.
sed -i '/^mount /d' init
cat >etc/systemd/system/default.target <<'END'
[Unit]
Wants=lab.service
END
cat >etc/systemd/system/lab.service <<'END'
[Unit]
Wants=systemd-journald.service
After=systemd-journald.service
[Service]
ExecStart=/init
END
# The rest of an ordinary boot is slow to emulate.
rm -r usr/lib/systemd/system/*.wants usr/lib/systemd/system-generators
exec switch_root . /usr/lib/systemd/systemd
