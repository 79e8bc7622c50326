#!/bin/sh
# Prints one Markdown row for each recording that measure.sh left on a control and a canary.
set -eu
control=${1:?usage: $0 CONTROL CANARY}
canary=${2:?usage: $0 CONTROL CANARY}

echo '| Workload | CPU time, control | Measured change | p | Verdict | Estimated by mitax | Explained |'
echo '|---|---|---|---|---|---|---|'
for name in sysbench gzip hackbench fio redis; do
	comparison=$(mitax compare "$control/$name.json" "$canary/$name.json" --json)
	printf '%s\n' "$comparison" | jq --raw-output --arg name "$name" '
		def percent: if . == null then "?" else . * 10000 | round / 100 + 0 end;
		def bounded: map(percent) | "\(.[0])% (\(.[1]) to \(.[2]))";
		(.metrics[] | select(.name == "cpu_seconds")) as $cpu
		| .explained
		| [
			$name,
			"\($cpu.before * 1000 | round) ms",
			($cpu | [.change, .change_lower, .change_upper] | bounded),
			($cpu.p_value | if . == null then "?" elif . < 0.001 then "<0.001" else . * 1000 | round / 1000 end),
			($cpu.verdict | sub("_"; " ")),
			([.tax_change, .tax_change_lower, .tax_change_upper] | map(if . then . / $cpu.before else . end) | bounded),
			(if .ratio then "\(.ratio * 100 | round)%" else "" end)
		]
		| "| \(join(" | ")) |"'
done
