# shellcheck shell=dash disable=SC1091
. /shared_boot.sh
mkdir -p /usr/sbin /etc/default/grub.d
echo /etc/default/grub.d | tee /usr/sbin/grub-mkconfig >/usr/sbin/update-grub
mitax calibrate --output profile.json >/dev/null

advise() {
	local name="$1"
	shift
	mitax record --profile profile.json --output "/out/$name-recording.json" "$@" >/dev/null 2>&1
	mitax advise --json "/out/$name-recording.json" >"/out/$name.json"
}

advise unbuffered -- dd if=/dev/zero of=file bs=64 count=100000
advise buffered -- sh -c 'for _ in 1 2 3 4; do dd if=/dev/zero of=file bs=64k count=1000; done'
advise lookups -- workload stat 50000
advise faults -- workload fault 50000
advise forks -- workload fork-exec 200
advise compute -- workload compute 1s
advise clock -- workload clock 100000

service redis redis-server --bind 127.0.0.1 --save ''
sleep 1
for depth in 1 16; do
	redis-benchmark -q -l -c 8 -P $depth -t set,get >/dev/null &
	advise redis-$depth --duration 4 --cgroup /redis
	kill $!
done
killall redis-server

start_daemon daemon --state-dir state
service writer workload read 45s --pace 100
sleep 46
mitax top --once >/out/top.txt
stop_daemon
mitax advise --state-dir state >/out/brief.txt
mitax advise --state-dir state --commands >/out/history.txt
