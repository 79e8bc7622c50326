# shellcheck shell=dash
# Redis with no monitor and under a settled mitax, in turn. A stopped mitax would still sample, so
# it is started anew for every two pairs. About 20 minutes.
. servers.sh
export no_proxy=127.0.0.1
trap 'kill ${redis-} ${mitax-} ${node-} 2>/dev/null || true' EXIT
trap 'exit 1' INT TERM

start_redis
redis=$!
for start in $(seq 5); do
	load_redis none 20
	# Once a history spans five minutes, mitax times baskets until it has enough: it is not settled.
	STATE=state$start launch_mitax
	load_redis start-up 15
	await is_measuring
	load_redis settling 115
	load_redis mitax 20
	load_redis mitax 20
	[ "$start" -lt 5 ] || { sleep 15 && compare_footprints 6; }
	stop_mitax
	unset mitax node
	load_redis none 20
done
