# shellcheck shell=dash disable=SC1091
. /shared_boot.sh

attempt stacks mitax record --output /out/callers.json --flamegraph /out/callers.svg --pprof /out/callers.pprof \
	-- sh -c 'callers 600; workload read 30000 >/dev/null'
attempt same-file mitax record --output same --pprof same -- true

mitax calibrate --output profile.json >/dev/null
record() {
	mitax record --profile profile.json --duration 1 "$@" 2>/dev/null
}

for name in unwaited compat io-uring; do
	mitax record --profile profile.json --output /out/$name.json -- callers $name
done
mitax record --output main-ends.json --flamegraph /out/main-ends.svg -- callers main-ends
# The kernel cuts this name at 15 bytes, inside a character.
sh -c 'printf "jobs--ééééé" >/proc/$$/comm; sleep 5; true' &
sleep 0.2
attempt cut-name record --output /out/cut-name.json --pid $!

service reader sh -c 'heavy 9999999 heavy; true'
parent=$!
service asker light 9999999 light
record --output /out/host.json
record --output /out/pid.json --pid $parent
attempt no-process mitax record --profile profile.json --duration 1 --output none.json --pid 99999
