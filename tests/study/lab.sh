#!/bin/sh
# The study in the lab: each CPU with its mitigations off and then on, and the scorecard.
# Needs `lab` and `mitax` on the path.
set -eu
out=${1:?usage: $0 DIRECTORY [CPU...]}
shift
[ $# -gt 0 ] || set -- skylake cortex-a57
here=$(dirname "$0")

boot() {
	lab --cpu "$cpu" --icount --timeout 3600 --with sysbench,hackbench,fio,redis \
		--file "$here/measure.sh:/measure.sh" "$@"
}

for cpu; do
	boot --unmitigated --out "$out/$cpu/off" '/measure.sh /out'
	boot --file "$out/$cpu/off/profile.json:/reference.json" --out "$out/$cpu/on" \
		'/measure.sh /out /reference.json'
done
for cpu; do
	printf '\n## %s\n\n' "$cpu"
	"$here/scorecard.sh" "$out/$cpu/off" "$out/$cpu/on"
done >"$out/scorecard.md"
cat "$out/scorecard.md"
