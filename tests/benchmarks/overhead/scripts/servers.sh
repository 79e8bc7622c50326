# shellcheck shell=dash
# The servers that mitax is measured with and against, on loopback only.
. daemon.sh
REDIS_PORT=$((MITAX_PORT + 1))
NODE_PORT=$((MITAX_PORT + 2))

start_redis() {
	redis-server --bind 127.0.0.1 --port $REDIS_PORT --save '' >redis.log &
	await grep -q 'Ready to accept' redis.log
}

# Appends the latencies of $2 seconds to the file $1, at 2,000 requests a second or $3 times that.
load_redis() {
	meter redis $REDIS_PORT $((2000 * ${3:-1})) "$2" >>"$OUT/$1"
}

start_node_exporter() {
	# Debian adds this collector to upstream's defaults, and it would talk to the machine's systemd.
	node_exporter --no-collector.systemd --web.listen-address 127.0.0.1:$NODE_PORT 2>node.log &
	node=$!
	await metrics $NODE_PORT
}

# Times $1 scrapes of each exporter in turn, $2 seconds apart.
compare_scrapes() {
	for _ in $(seq "$1"); do
		sleep "$2"
		meter scrapes "$MITAX_PORT" 1 >>"$OUT/mitax.scrapes"
		meter scrapes $NODE_PORT 1 >>"$OUT/node.scrapes"
	done
}

# Leaves mitax idle for $1 scrape intervals, and then compares it with node_exporter.
compare_footprints() {
	start_node_exporter
	scrape before
	footprint idle
	for _ in $(seq "$1"); do
		sleep 15
		meter scrapes "$MITAX_PORT" 1 >/dev/null
	done
	footprint idle
	scrape after
	compare_scrapes 20 0
	footprint mitax.footprint
	meter process $node >"$OUT/node.footprint"
	scrape mitax
	metrics $NODE_PORT >"$OUT/node.prom"
	kill $node
	unset node
}
