# shellcheck shell=dash disable=SC1091
. /shared_boot.sh
api=http://127.0.0.1:9090/api/v1

# Asks Prometheus every query whose name starts with $1.
ask() {
	for query in /queries/"$1"*; do
		wget -qO "/out/${query##*/}" --post-file "$query" $api/query
	done
}

scrape_shows() {
	sleep 1
	fetch metrics "$1"
	grep -q "$2" "/out/$1"
}

knows_its_target() {
	wget -qO- $api/targets | grep -q 15753
}

prometheus --config.file /etc/prometheus.yml --web.listen-address 127.0.0.1:9090 --log.level warn &
eventually knows_its_target

start_daemon daemon
service load.service workload pipe 600s
service sandbox.service workload opt-in ssbd workload compute 600s
service "$(printf 'a"} 1 \\ <b>\033\r\377')" workload getpid 600s
hostile=$!

for scrape in 0 1 2 3; do
	sleep 5
	fetch metrics "$scrape.prom"
	# The estimates have to be revised when the load changes.
	[ $scrape != 1 ] || kill $hostile
done
ask before

# AMD's CPUs do not have this vulnerability, so buffers were not cleared until now.
echo 'Mitigation: Clear CPU buffers; SMT disabled' >mds
mount --bind mds /sys/devices/system/cpu/vulnerabilities/mds
eventually scrape_shows 4.prom 'mitigation_mode="buffer_clear'
eventually scrape_shows 5.prom 'events_total{mechanism="buffer_clear'
# Prometheus needs some scrapes of the new mode.
sleep 10
ask dashboard
stop_daemon
