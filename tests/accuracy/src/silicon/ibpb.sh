# shellcheck shell=dash
# Times and records each job with and without IBPB, in turn.
set -eu
: "${ROUNDS:?}" "${SIZE:?}" "${OUT:?}"

cat >hackbench.job <<END
hackbench --pipe --groups 1 --fds 4 --datasize 4096 --loops $((SIZE * 200))
END
# A server that cannot have the port exits, and nothing is sent to whoever has it.
cat >redis.job <<END
redis-server --bind 127.0.0.1 --port 16379 --save '' &
trap 'kill \$!; wait' EXIT
sleep 0.5
kill -0 \$!
redis-benchmark -h 127.0.0.1 -p 16379 -q -c 1 -t set,get -n $((SIZE * 300))
END

# Tasks that have a CPU each never switch to one another.
cpu=$(($(nproc) - 1))

# Arguments: the job, the arm's name, and the command that the arm puts before the job.
measure() {
	job=$1 arm=$2
	shift 2
	set -- taskset -c $cpu "$@" sh -e "$job.job"
	workload time "$@" >>"$OUT/$job-$arm-timings.json" 2>log || { cat log >&2 && exit 1; }
	mitax record --profile "$OUT/profile.json" --output recording.json -- "$@" >log 2>&1 ||
		{ cat log >&2 && exit 1; }
	cat recording.json >>"$OUT/$job-$arm-recordings.json"
}

mitax calibrate --output "$OUT/profile.json" >&2
for _ in $(seq "$ROUNDS"); do
	for name in redis hackbench; do
		measure $name plain
		measure $name opted-in workload opt-in ibpb
	done
done
