# shellcheck shell=dash disable=SC2086
set -e
mitax calibrate --output profile.json >/dev/null
record='mitax record --profile profile.json'

move_to_cgroup() {
	mkdir -p "/sys/fs/cgroup/$1"
	echo "$2" >"/sys/fs/cgroup/$1/cgroup.procs"
}

# The two share the one CPU.
workload getpid 600s &
calls=$!
workload compute 600s &
sums=$!
kill -STOP $calls $sums
move_to_cgroup calls/child $calls
move_to_cgroup sums $sums

# record_both ARGUMENT...: they run only once mitax has started, which is slow to emulate.
record_both() {
	$record --duration 1s --warmup 1 "$@" &
	until grep -qs signals /proc/$!/task/*/comm; do
		kill -0 $!
		sleep 0.2
	done
	kill -CONT $calls $sums
}

record_both --cgroup calls --output /out/calls.json
wait $!
kill -STOP $calls $sums

record_both --runs 9 --output /out/host.json
sleep 2.5
kill $!
wait $! || echo $? >/out/host.status
kill $calls $sums
workload time workload getpid 50000 | tail -n 1 >/out/50000-calls.json

# The fifth run signals mitax, and ends well all the same.
# shellcheck disable=SC2016
$record --warmup 1 --runs 9 --output /out/command.json -- \
	sh -c 'trap "" TERM; echo >>count; [ "$(wc -l <count)" -lt 5 ] || { kill $PPID; sleep 0.1; }' \
	2>/out/command.txt || echo $? >/out/command.status

$record --with ibpb --runs 2 --output /out/with.json -- \
	grep SpeculationIndirectBranch /proc/self/status >/out/with.states 2>/out/with.txt
$record --with stibp --output /out/unoffered.json -- true 2>/out/unoffered.txt || true

$record --duration 1s --cgroup /absent --output /out/absent.json 2>/out/absent.txt || true

mitax compare /out/host.json /out/calls.json --json >/out/comparison.json
mitax predict /out/calls.json --without return_thunk --hosts 100 --json >/out/prediction.json
