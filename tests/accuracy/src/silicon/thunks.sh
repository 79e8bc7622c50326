# shellcheck shell=dash
# Times each build of the program in turn, and samples those that have thunks.
set -eu
: "${ROUNDS:?}" "${SIZE:?}" "${OUT:?}"

requests=$((SIZE * 100000))
cpu=$(($(nproc) - 1))

mitax calibrate --output "$OUT/profile.json" >&2
for _ in $(seq "$ROUNDS"); do
	for build in plain retpoline jump-return safe-return; do
		taskset -c $cpu "thunks-$build" time $requests >>"$OUT/thunks-$build-timed.json"
		[ $build = plain ] ||
			taskset -c $cpu "thunks-$build" sample $requests >>"$OUT/thunks-$build-sampled.json"
	done
done
