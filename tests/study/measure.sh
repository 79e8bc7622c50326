#!/bin/sh
# Records the study's workloads on this host, into DIRECTORY. Run it as root, first on the control
# and then on the canary. A control with mitigations=off leaves the REFERENCE, as profile.json.
set -eu
directory=${1:?usage: $0 DIRECTORY [REFERENCE]}
reference=${2-}
runs=${RUNS:-10}
# 1 is 0.1 to 0.2 s a run in the lab. Real hardware wants 100 or more.
size=${SIZE:-1}

mkdir -p "$directory"
# Under TMPDIR, which decides the storage that fio reads and writes.
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

record() {
	name=$1
	shift
	echo "== $name" >&2
	mitax record --runs "$runs" --warmup 1 --output "$directory/$name.json" \
		--profile "$directory/profile.json" ${reference:+--reference "$reference"} -- "$@" >/dev/null
}

mitax calibrate --output "$directory/profile.json" ${reference:+--reference "$reference"} >&2

record sysbench sysbench cpu --events=$((size * 50)) --time=0 run

seq $((size * 50000)) >"$scratch/text"
record gzip gzip -c "$scratch/text"

record hackbench hackbench --groups 1 --fds 5 --loops $((size * 1000))

record fio fio --name=study --directory="$scratch" --rw=randrw --bs=4k --ioengine=psync \
	--size=8m --loops=$((size * 5)) --thread

# The server is part of the work. If its port is taken it exits, and nothing is sent there.
# shellcheck disable=SC2016
record redis sh -ec '
	redis-server --bind 127.0.0.1 --port 15754 --save "" &
	trap "kill $!; wait" EXIT
	sleep 1
	kill -0 $!
	redis-benchmark -h 127.0.0.1 -p 15754 -q -n "$0" -c 8 -t set,get' $((size * 1500))
