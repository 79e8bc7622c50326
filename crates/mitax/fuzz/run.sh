#!/bin/sh
# Fuzzes each kind of input in turn, starting from its samples.
set -eu
out=${1:?usage: $0 DIRECTORY [SECONDS]}
cd "$(dirname "$0")/.."

# Sanitizers need a nightly Rust, and the parsers have no unsafe code. Overflows are checked.
for samples in tests/samples/*/; do
	MITAX_INPUT=$(basename "$samples")
	export MITAX_INPUT
	echo "== $MITAX_INPUT"
	mkdir -p "$out/corpus/$MITAX_INPUT"
	cargo fuzz run --debug-assertions --sanitizer none --features link --target-dir "$out" parsers \
		"$out/corpus/$MITAX_INPUT" "$samples" -- -artifact_prefix="$out/$MITAX_INPUT-" \
		-max_total_time="${2:-60}" -timeout=20 -close_fd_mask=3 -verbosity=0 -print_funcs=0 -print_final_stats=1
done
