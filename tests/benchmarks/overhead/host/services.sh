# shellcheck shell=dash
# 200 services that each wake 100 times a second, with the page open and Prometheus scraping.
. on_host.sh

start_own_mitax
for number in $(seq 200); do
	start_service "$number" workload serve timer 500 "total$number"
done
start_service page sh -c "while wget -qO /dev/null http://127.0.0.1:$MITAX_PORT/; do sleep 5; done"
start_service scraper sh -c "while meter scrapes $MITAX_PORT 1; do sleep 15; done" >/dev/null
catch_up
scrape before
footprint ends
sleep $((DURATION - 1))
await_publication
footprint ends
scrape after
# The cost would be too low if a reader had given up.
grep -q . "$CGROUPS/page.service/cgroup.procs"
grep -q . "$CGROUPS/scraper.service/cgroup.procs"
getconf _NPROCESSORS_ONLN >"$OUT/cpus"

. servers.sh
start_node_exporter
# Back to back, all but the first scrape would find its answer already written.
compare_scrapes 8 6
stop_own_mitax
