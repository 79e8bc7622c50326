# shellcheck shell=dash disable=SC1091,SC2034,SC2154
. daemon.sh
STATE=/disk/state
mkdir /disk
mount -t tmpfs -o size=1m tmpfs /disk

# The history does not depend on the probes, and loading them is slow here.
start() {
	launch_mitax 'windows = false' 'sampler = false' 'calibration = false'
	await metrics "$MITAX_PORT"
}

list() {
	mitax history --state-dir $STATE --json >"/out/$1.json"
}

start
sleep 40
list first
mitax run --state-dir $STATE --web.listen-address 127.0.0.1:15754 2>/out/second.log ||
	echo $? >/out/second.status

cat /dev/zero >/disk/ballast 2>/dev/null || true
sleep 60
scrape full
list full
rm /disk/ballast
sleep 40
scrape freed

date -s '2099-01-01 00:00' >/dev/null
sleep 35
date -s '1980-01-01 00:00' >/dev/null
sleep 35
kill -9 "$mitax"
wait "$mitax" || true
list killed

start
stop_mitax
list restarted

mount -o remount,ro /disk
start
sleep 6
scrape read-only
stop_mitax
mount -o remount,rw /disk

truncate -s 100 $STATE/history-*.json
start
stop_mitax
list damaged
cp $STATE/*.set-aside-1 /out/set-aside
