# shellcheck shell=dash
# Redis at a fixed rate before mitax, while it starts, under it, and after it.
. servers.sh

start_redis
for _ in 1 2 3; do load_redis none-steady 5; done
launch_mitax
load_redis start-up 15
await is_measuring
for _ in $(seq 8); do load_redis mitax-steady 5; done
stop_mitax
for _ in 1 2 3; do load_redis none-steady 5; done
