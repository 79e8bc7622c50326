# shellcheck shell=dash
# A loop of empty syscalls with no monitor, and starting under a mitax that has seen only idleness.
. on_host.sh

loop() {
	in_service loop.service taskset -c $(($(nproc) - 1)) meter batches "$2" >"$OUT/$1"
}

for round in $(seq "$ROUNDS"); do
	loop "none-$round" $((DURATION / 2))
	STATE=state$round start_own_mitax
	await_publication
	scrape "before-$round"
	# Each round starts at another point of the daemon's interval.
	sleep $((round * 2 % 5))
	footprint footprints
	loop "mitax-$round" "$DURATION"
	footprint footprints
	await_publication
	scrape "after-$round"
	stop_own_mitax
done
