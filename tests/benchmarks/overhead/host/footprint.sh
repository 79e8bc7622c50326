# shellcheck shell=dash
# An idle mitax, beside node_exporter.
. on_host.sh
. servers.sh

start_own_mitax
sleep 15
compare_footprints 6
stop_own_mitax
