# shellcheck shell=dash
# Redis with no monitor and under mitax, in turn. A stopped mitax would still sample, so it is
# started anew for every two rounds.
. on_host.sh
. servers.sh

round() {
	# The daemon's first interval at this load is left out, as is the machine's own warming up.
	load_redis warm-up 5
	load_redis "$1-steady" "$DURATION"
	load_redis "$1-tripled" 5 3
}

start_service redis redis-server --bind 127.0.0.1 --port "$REDIS_PORT" --save '' >redis.log
await grep -q 'Ready to accept' redis.log
for number in $(seq "$ROUNDS"); do
	if [ $((number % 2)) = 1 ]; then
		round none
		# With a history of five minutes, mitax would time baskets.
		STATE=state$number start_own_mitax
		round mitax
	else
		round mitax
		stop_own_mitax
		round none
	fi
done
