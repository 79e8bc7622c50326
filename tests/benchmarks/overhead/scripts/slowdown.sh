# shellcheck shell=dash
# A null-syscall loop before mitax, for its first $DURATION seconds under it, and after it.
. daemon.sh

loop() {
	for _ in $(seq "$2"); do workload getpid "$3"s; done >>"$OUT/$1"
}

workload idle-threads "$THREADS" >threads &
await grep -q ready threads
sleep 2
loop none 2 0.25

start_mitax
footprint started
await_publication
scrape before
while sleep 15; do meter scrapes "$MITAX_PORT" 1 >/dev/null; done &
scraper=$!
loop mitax $((DURATION / 2)) 2
kill $scraper
scrape after
stop_mitax

sleep 2
loop none 2 0.25
