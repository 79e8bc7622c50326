#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "meter.h"

static const char request[] = "GET /metrics HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n";
static const char success[] = "HTTP/1.1 200";

static void scrape(int port)
{
	static char body[1 << 16];
	char status[sizeof(success)] = "";
	int server = connect_to_loopback(port);

	must(write(server, request, strlen(request)), "ask for /metrics");
	must(recv(server, status, strlen(success), MSG_WAITALL), "read the status");
	if (strcmp(status, success) != 0)
		errx(1, "port %d answered '%s'", port, status);
	while (must(read(server, body, sizeof(body)), "read the metrics") > 0)
		;
	close(server);
}

void meter_scrapes(int port, int64_t count)
{
	for (int64_t i = 0; i < count; i++) {
		int64_t start_ns = monotonic_ns();

		scrape(port);
		printf("{\"wall_ns\": %" PRId64 "}\n", monotonic_ns() - start_ns);
	}
}

void meter_stall(int port, int64_t clients, int seconds)
{
	for (int64_t i = 0; i < clients; i++)
		must(write(connect_to_loopback(port), request, strlen(request)), "ask for /metrics");
	sleep(seconds);
}
