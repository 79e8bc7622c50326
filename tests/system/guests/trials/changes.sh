# shellcheck shell=dash disable=SC1091
. /shared_boot.sh

attempt no-work mitax trial flags slub_debug --state-dir state

start_daemon daemon --state-dir state
service forker workload fork-exec 2s
sleep 62
stop_daemon
attempt flags mitax trial flags slub_debug --state-dir state --json --fail-above 5
attempt report mitax report --output /out/report.html /out/flags.stdout

mitax record --output calls.json -- workload getpid 1s >/dev/null
attempt kernel mitax trial kernel /older --recording calls.json --fail-above 50
