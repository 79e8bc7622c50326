# shellcheck shell=dash
# Follows services.sh. One daemon watches each scenario in turn.
: "${SCENARIOS:?}" "${INTERVALS:?}"

# Arguments: the scenario, and the syscalls a second of each shape.
serve_shapes() {
	serve "$1-steady" steady "$2"
	serve "$1-timer" timer "$3"
	serve "$1-bursty" bursty "$4"
	serve "$1-changing" changing "$5"
	totals="$1-steady $1-timer $1-bursty $1-changing"
}

export MITAX_OBSERVATIONS="$OUT/observations.jsonl"
start_own_mitax
for scenario in $SCENARIOS; do
	echo "Counting: $scenario" >&2
	case $scenario in
	# Even at their peaks and on one CPU, these make 10,000 a second.
	light) serve_shapes light 2000 2000 500 2000 ;;
	heavy) serve_shapes heavy 200000 60000 50000 90000 ;;
	hog)
		serve_shapes hog 200000 60000 50000 90000
		start_service hog workload compute 86400s
		;;
	redis) start_redis; totals='redis redis-benchmark' ;;
	postgres) start_postgres; totals='postgres pgbench' ;;
	esac
	# shellcheck disable=SC2086 # Each total is a word.
	meter follow "$MITAX_PORT" "$INTERVALS" "$OUT/$scenario" $totals >"$OUT/$scenario-truth.jsonl"
	stop_services
done
stop_own_mitax
