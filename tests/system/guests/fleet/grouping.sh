# shellcheck shell=dash disable=SC1091
. /servers.sh
start_alertmanager
for wave in /waves/*; do
	wget -qO- --header 'Content-Type: application/json' --post-file "$wave" http://127.0.0.1:9093/api/v2/alerts
	sleep 400
done
