# shellcheck shell=dash disable=SC1091,SC2086
. /shared_boot.sh

attempt calibrate mitax calibrate --output /out/profile.json
# Calibration is slow to emulate.
record='mitax record --profile /out/profile.json'

echo typed | attempt streams $record --runs 3 --output /out/streams.json -- \
	sh -c 'cat; echo complaint >&2; exit 7'
attempt repeats mitax record --runs 2 --output /dev/fd/1 -- workload pipe 2000
attempt not-found $record --output /out/never.json -- no-such-command
attempt not-executable $record --output /out/never.json -- /etc/hosts
attempt unwritable mitax record --output /missing/out.json -- echo ran
echo notes >notes.txt
attempt not-a-graph mitax record --output /out/never.json --flamegraph notes.txt -- echo ran

attempt secret env SUDO_UID=65534 $record --output secret.json -- env TOKEN=hunter2 ps -o args
attempt secret-owner su nobody -c 'stat -c %a secret.json && mitax advise secret.json'
attempt assignment $record --output /out/never.json -- TOKEN=hunter2 true

# mitax has two more children than the command: one inherited, and one adopted.
(sleep 600 & exec $record --runs 2 --output /out/terminated.json -- \
	sh -c '(sleep 600 &); touch asleep; exec sleep 60') &
eventually test -e asleep
kill -TERM $!
attempt terminated wait $!

# `script` gives mitax a terminal, where ^C signals the whole process group.
mkdir /dev/pts && mount -t devpts devpts /dev/pts
echo 'trap "echo caught" INT; touch waiting; sleep 600; sleep 1; exit 5' >trapper
{ eventually test -e waiting && printf '\003' && eventually test -e /out/ctrl-c.json; } |
	attempt ctrl-c script -qec "exec $record --output /out/ctrl-c.json sh trapper" /dev/null

printf '# mitax\nsampler = true\nbudget_percent = "1%%"\n' >bad.toml
attempt bad-config mitax run --config bad.toml

sed 's/"cpu_id": "/&another /' /out/profile.json >other-cpu.json
head -c 500 /out/profile.json >cut.json
attempt mitigated mitax record --reference /out/profile.json --output /out/never.json -- echo ran
attempt other-cpu mitax run --reference other-cpu.json
attempt other-profile mitax record --profile other-cpu.json --output /out/never.json -- echo ran
attempt cut mitax calibrate --reference cut.json --output /out/never.json
attempt recording mitax calibrate --reference /out/streams.json --output /out/never.json

attempt unprivileged su nobody -c "$record --output /tmp/out.json -- true && cat /tmp/out.json"
