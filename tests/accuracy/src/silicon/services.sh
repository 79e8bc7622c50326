# shellcheck shell=dash
# Services that keep a running total of their syscalls, each in a file of its own name.
. on_host.sh
REDIS_PORT=$((MITAX_PORT + 1))
# PostgreSQL refuses to run as root, so another user needs to get in here.
chmod 755 .

# Notes which cgroup holds the service $1, for whoever replays the daemon's observations.
add_service() {
	install -m 666 /dev/null "$1"
	start_service "$@"
	printf '{"name": "%s", "cgroup": "%s", "id": %s}\n' \
		"$1" "/$SLICE/$1.service" "$(stat -c %i "$CGROUPS/$1.service")" >>"$OUT/services.jsonl"
}

# Arguments: the service's name, its shape, and its syscalls a second.
serve() {
	add_service "$1" workload serve "$2" "$3" "$1"
}

# Arguments: the service's name, and a real program's command.
serve_counted() {
	name=$1
	shift
	add_service "$name" env LD_PRELOAD="$PWD/count.so" SYSCALL_TOTAL="$PWD/$name" "$@" >"$name.log" 2>&1
}

start_redis() {
	serve_counted redis redis-server --bind 127.0.0.1 --port $REDIS_PORT --save ''
	await grep -q 'Ready to accept' redis.log
	serve_counted redis-benchmark redis-benchmark -h 127.0.0.1 -p $REDIS_PORT -q -l -c 10 -t set,get
}

# It listens only on a socket in its own directory.
start_postgres() {
	PATH=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1):$PATH
	export PGHOST="$PWD/database" PGPORT=5432 PGUSER=nobody PGDATABASE=postgres
	set -- setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups
	install -d -o nobody "$PGHOST"
	"$@" initdb --no-sync --auth trust --pgdata "$PGHOST" >/dev/null
	serve_counted postgres "$@" postgres -D "$PGHOST" -k "$PGHOST" -c listen_addresses= -c autovacuum=off
	await pg_isready
	pgbench --initialize --quiet 2>/dev/null
	serve_counted pgbench pgbench --no-vacuum --select-only --client 4 --time 86400
}
