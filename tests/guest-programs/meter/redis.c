/* redis-benchmark has no fixed rate, and a client that waits for each reply hides a stall. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "meter.h"

static const char request[] = "*2\r\n$3\r\nGET\r\n$6\r\nabsent\r\n";
static const char no_value[] = "$-1\r\n";

static void get(int server)
{
	char reply[sizeof(no_value)] = "";

	must(write(server, request, strlen(request)), "send a request");
	must(read(server, reply, strlen(no_value)), "read a reply");
	if (strcmp(reply, no_value) != 0)
		errx(1, "Redis answered '%s'", reply);
}

void meter_redis(int port, int64_t per_second, int64_t seconds)
{
	int64_t count = per_second * seconds;
	int64_t *latencies = calloc(count, sizeof(*latencies));
	int server = connect_to_loopback(port);

	if (!latencies)
		err(1, "cannot hold %" PRId64 " latencies", count);
	must(prctl(PR_SET_TIMERSLACK, 1, 0, 0, 0), "sharpen the timers");
	get(server);

	int64_t start_ns = monotonic_ns();
	for (int64_t i = 0; i < count; i++) {
		/* Latency runs from when a request was due, so a stall delays all that fall in it. */
		int64_t due_ns = start_ns + i * NS_PER_SECOND / per_second;

		sleep_until(due_ns);
		get(server);
		latencies[i] = monotonic_ns() - due_ns;
	}
	qsort(latencies, count, sizeof(*latencies), ascending);
	printf("{\"p99_ns\": %" PRId64 ", \"p999_ns\": %" PRId64 ", \"longest_ns\": %" PRId64 "}\n",
	       latencies[count * 99 / 100], latencies[count * 999 / 1000], latencies[count - 1]);
	free(latencies);
}
