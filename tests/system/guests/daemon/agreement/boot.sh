# shellcheck shell=dash disable=SC1091
. daemon.sh
# Reads give both thunks enough samples to keep their lower bounds well above zero.
in_service reader.service workload read 600s --pace 150 >/dev/null &
# Lookups usually bring advice on the application, which is then compared too.
in_service files.service workload stat 600s --pace 15 >/dev/null &

# The intervals are long, so that every view reads the same one. Four make two periods of history.
start_mitax 'interval_seconds = 10'
scrape 1
for interval in 2 3 4; do
	await has_published_since "$(busy_seconds)"
	scrape $interval
done
wget -qO /out/live.json "http://127.0.0.1:$MITAX_PORT/live.json"
wget -qO /out/page.html "http://127.0.0.1:$MITAX_PORT/"
mitax top >/out/top.txt
stop_mitax

mitax advise --state-dir state >/out/advise.txt
mitax advise --state-dir state --json >/out/advise.json
mitax history --state-dir state >/out/history.txt
mitax history --state-dir state --json >/out/history.json
mitax report --state-dir state --output /out/report.html
for mechanism in retpoline return_thunk ssbd; do
	mitax predict boot:current --state-dir state --without $mechanism --json >/out/$mechanism.json
done
