# shellcheck shell=dash
# 200 services with a series each: nobody asks, one asks every second, 600 ask and never read,
# and the page is open.
. daemon.sh

mkdir /sys/fs/cgroup/jobs.slice
(cd /sys/fs/cgroup/jobs.slice && while meter visit 200 5000; do :; done) &
start_mitax 'max_cgroups = 250'
sleep 10
footprint ends
sleep 60
footprint ends
for _ in $(seq 60); do
	meter scrapes "$MITAX_PORT" 1 >/dev/null
	sleep 1
done
footprint ends
scrape services
meter stall "$MITAX_PORT" 600 5 &
sleep 4
footprint ends
wait $!
sleep 70
footprint unwatched
sleep 60
footprint ends
for _ in $(seq 12); do
	wget -qO /dev/null "http://127.0.0.1:$MITAX_PORT/"
	sleep 5
done
footprint ends
