#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "meter.h"

static const char request[] = "GET /metrics HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n";
static const char success[] = "HTTP/1.1 200";

const char *fetch_metrics(int port)
{
	static char answer[1 << 24];
	char status[sizeof(success)] = "";
	int server = connect_to_loopback(port);

	must(write(server, request, strlen(request)), "ask for /metrics");
	must(recv(server, status, strlen(success), MSG_WAITALL), "read the status");
	if (strcmp(status, success) != 0)
		errx(1, "port %d answered '%s'", port, status);

	size_t length = 0;
	for (long got = 1; got > 0; length += got)
		got = must(read(server, answer + length, sizeof(answer) - length), "read the metrics");
	if (length == sizeof(answer))
		errx(1, "the metrics are too long");
	answer[length] = '\0';
	close(server);

	const char *headers_end = strstr(answer, "\r\n\r\n");
	if (!headers_end)
		errx(1, "port %d sent no metrics", port);
	return headers_end + strlen("\r\n\r\n");
}

void meter_scrapes(int port, int64_t count)
{
	for (int64_t i = 0; i < count; i++) {
		int64_t start_ns = monotonic_ns();

		fetch_metrics(port);
		printf("{\"wall_ns\": %" PRId64 "}\n", monotonic_ns() - start_ns);
	}
}

void meter_stall(int port, int64_t clients, int seconds)
{
	for (int64_t i = 0; i < clients; i++)
		must(write(connect_to_loopback(port), request, strlen(request)), "ask for /metrics");
	sleep(seconds);
}
