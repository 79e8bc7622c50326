# shellcheck shell=dash
# One mitax, started once, between two stretches of Redis alone. About three minutes.
. servers.sh
export no_proxy=127.0.0.1
trap 'kill ${redis-} ${mitax-} ${node-} 2>/dev/null || true' EXIT
trap 'exit 1' INT TERM

start_redis
redis=$!
for _ in $(seq 6); do load_redis none 5; done
launch_mitax
load_redis start-up 15
await is_measuring
for _ in $(seq 12); do load_redis mitax 5; done
compare_footprints 4
stop_mitax
unset mitax node
for _ in $(seq 6); do load_redis none 5; done
