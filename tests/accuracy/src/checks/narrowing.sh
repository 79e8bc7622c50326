# shellcheck shell=dash disable=SC1091,SC2086
# Scrapes around the whole of $LOAD, and around each of $STRETCHES short stretches of it.
. daemon.sh
start_mitax
catch_up
scrape narrowing-long-before
$LOAD >/out/narrowing-tally.json &
loader=$!

for stretch in $(seq "$STRETCHES"); do
	sleep "$GAP_SECONDS"
	scrape "narrowing-$stretch-before"
	sleep "$SHORT_SECONDS"
	scrape "narrowing-$stretch-after"
done

wait $loader
catch_up
scrape narrowing-long-after
stop_mitax
mitax history --state-dir state --json >/out/narrowing-history.json
