# shellcheck shell=dash disable=SC1091
# One boot. The second also has Prometheus and Alertmanager.
. /servers.sh
export STATE=/out/state
mkdir -p /state
cp -r /state $STATE

# The load comes first, so that the windows at the start meet it.
in_service web.service workload getpid 600s --pace 20 >/dev/null &
start_mitax

if ! command -v prometheus >/dev/null; then
	sleep 45
	stop_mitax
	# A second calibration, as a host has after ten minutes.
	start_mitax
	stop_mitax
	exit
fi

start_alertmanager
prometheus --config.file /etc/prometheus.yml --web.listen-address 127.0.0.1:9090 --log.level warn &
until [ -n "$(ls /out/notifications)" ] || [ "$(cut -d . -f 1 /proc/uptime)" -gt 300 ]; do
	sleep 5
done
scrape after
wget -qO /out/rules http://127.0.0.1:9090/api/v1/rules
