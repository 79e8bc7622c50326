# shellcheck shell=dash
# Follows services.sh. Records one service again and again, and traces its true counts meanwhile.
: "${SERVICES:?}" "${RECORDINGS:?}"

mitax calibrate --output profile.json >/dev/null
for service in $SERVICES; do
	echo "Recording: $service" >&2
	case $service in
	steady) serve steady steady 400000 ;;
	postgres) start_postgres ;;
	esac
	sleep 1
	for number in $(seq "$RECORDINGS"); do
		meter trace "$service" "$CGROUPS/$service.service" \
			mitax record --cgroup "/$SLICE/$service.service" --duration 2s --profile profile.json \
			--output "$OUT/$service-$number.json" >"$OUT/$service-$number-truth.jsonl" 2>log ||
			{ cat log >&2 && exit 1; }
	done
	stop_services
done
