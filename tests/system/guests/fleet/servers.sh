# shellcheck shell=dash disable=SC1091
. /daemon.sh

start_alertmanager() {
	mkdir /out/notifications
	cat >webhook <<-'END'
		#!/bin/sh
		while read -r name value && [ -n "$value" ]; do
			[ "$name" != Content-Length: ] || length=${value%?}
		done
		printf '[%s,%s]' "$(cut -d ' ' -f 1 /proc/uptime)" "$(head -c "$length")" >$$.json
		mv $$.json /out/notifications
		printf 'HTTP/1.0 200 OK\r\n\r\n'
	END
	chmod +x webhook
	nc -ll -p 5001 -e ./webhook &
	alertmanager --config.file /etc/alertmanager.yml --storage.path alertmanager \
		--web.listen-address 127.0.0.1:9093 --cluster.listen-address '' --log.level warn &
	await wget -qO- http://127.0.0.1:9093/-/ready
}
