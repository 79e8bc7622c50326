# shellcheck shell=dash
# 120 scrape intervals. Each has another light load, in a service that is gone after it.
. daemon.sh

start_mitax
step=0
for _ in $(seq 24); do
	for load in 'getpid 15s --pace 20' 'pipe 5s --pace 1' 'fork-exec 100' 'fault 10000' exit; do
		step=$((step + 1))
		sleep 15 &
		# shellcheck disable=SC2086 # The load is several words.
		in_service soak.slice/$step.service workload $load >/dev/null
		wait $!
		rmdir /sys/fs/cgroup/soak.slice/$step.service
		scrape $step
		footprint footprints
	done
done
stop_mitax
