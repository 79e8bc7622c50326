# shellcheck shell=dash disable=SC1091,SC2034,SC2154
# The detector's inputs on a host that does not change, under Redis traffic that does.
# Each round leaves a history of three calibrations in $OUT. About a quarter of an hour.
MITAX_PORT=15758
REDIS_PORT=15757
. daemon.sh
export no_proxy=127.0.0.1
CGROUPS=$(findmnt --first-only --noheadings --types cgroup2 --output TARGET)
SERVICE=mitax-noise
trap 'kill ${redis-} ${mitax-} ${steady-} 2>/dev/null || true; wait; rmdir "$CGROUPS/$SERVICE"' EXIT
trap 'exit 1' INT TERM

# A cgroup tells its work from whatever else the machine is doing.
in_service $SERVICE redis-server --bind 127.0.0.1 --port $REDIS_PORT --save '' \
	--pidfile "$PWD/redis.pid" >redis.log &
await grep -q 'Ready to accept' redis.log
redis=$(cat redis.pid)

burst() {
	redis-benchmark -h 127.0.0.1 -p $REDIS_PORT -q "$@" >/dev/null
}

for round in $(seq 20); do
	STATE=state-$round
	meter redis $REDIS_PORT $((500 + round * 7 % 5 * 500)) 3600 &
	steady=$!
	for _ in 1 2; do
		start_mitax 'interval_seconds = 1' 'log_level = "error"'
		stop_mitax
	done
	start_mitax 'log_level = "error"'
	for _ in 1 2 3 4; do
		case $((round % 4)) in
		0) burst -t get -n 4000 -c 20 ;;
		1) burst -t set -n 60000 -P 32 ;;
		2) burst -t set,get -n 1000 -d 65536 -c 4 ;;
		esac
		sleep 7
	done
	stop_mitax
	kill "$steady"
	unset mitax steady
	cp "$STATE"/history-*.json "$OUT/$round.json"
done
