/* Reads the running totals that services keep, at the moments that matter to a check. */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "../workloads/total.h"
#include "meter.h"

#define INTERVAL_NS (5 * NS_PER_SECOND)
#define POLL_NS (NS_PER_SECOND / 100)
/* The daemon pays for each request, so polling starts only this long before figures are due. */
#define LEAD_NS (NS_PER_SECOND / 20)
#define FIRST_POLL_NS (NS_PER_SECOND / 4)
#define TRACE_NS (NS_PER_SECOND / 50)

/* The host's busy time grows with each publication, and at no other time. */
static double busy_seconds(const char *page)
{
	const char *line = strstr(page, "\nmitax_cpu_busy_seconds_total");

	if (!line)
		errx(1, "the metrics have no mitax_cpu_busy_seconds_total");
	return strtod(strchr(line, ' '), NULL);
}

static void save_page(const char *prefix, int number, const char *page)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s-%d.prom", prefix, number);

	FILE *file = fopen(path, "w");
	if (!file || fputs(page, file) < 0 || fclose(file) != 0)
		err(1, "cannot write %s", path);
}

void meter_follow(int port, int intervals, const char *prefix, int count, char **paths)
{
	_Atomic int64_t *totals[count];
	int64_t values[count], lead_ns = LEAD_NS, asked_ns = monotonic_ns();
	double published = busy_seconds(fetch_metrics(port));

	for (int i = 0; i < count; i++)
		totals[i] = map_total(paths[i]);
	/* The first publication only gives the phase, and may cover the time before the load. */
	for (double first = published; published == first;) {
		sleep_until(asked_ns += FIRST_POLL_NS);
		published = busy_seconds(fetch_metrics(port));
	}
	sleep_until(asked_ns - FIRST_POLL_NS + INTERVAL_NS - lead_ns);
	for (int number = 0; number <= intervals;) {
		int64_t earlier_ns = asked_ns;

		asked_ns = monotonic_ns();
		for (int i = 0; i < count; i++)
			values[i] = *totals[i];

		const char *page = fetch_metrics(port);
		if (busy_seconds(page) == published) {
			sleep_until(asked_ns + POLL_NS);
			continue;
		}
		published = busy_seconds(page);
		printf("{\"seconds\": %.6f, \"uncertain_seconds\": %.6f, \"syscalls\": {",
		       asked_ns / 1e9, (monotonic_ns() - earlier_ns) / 1e9);
		for (int i = 0; i < count; i++)
			printf("%s\"%s\": %" PRId64, i ? ", " : "", paths[i], values[i]);
		puts("}}");
		save_page(prefix, number++, page);
		/* These figures came before the polling began, so it has to begin sooner. */
		if (asked_ns - earlier_ns > INTERVAL_NS / 2 && lead_ns < INTERVAL_NS)
			lead_ns *= 4;
		if (number <= intervals)
			sleep_until(asked_ns + INTERVAL_NS - lead_ns);
	}
}

static int64_t context_switches(const char *cgroup)
{
	char path[PATH_MAX];
	int64_t switches = 0;

	snprintf(path, sizeof(path), "%s/cgroup.threads", cgroup);

	FILE *threads = fopen(path, "r");
	if (!threads)
		err(1, "cannot read %s", path);
	for (int thread; fscanf(threads, "%d", &thread) == 1;) {
		snprintf(path, sizeof(path), "/proc/%d/status", thread);
		switches += read_field(path, "voluntary_ctxt_switches: %ld") +
			    read_field(path, "nonvoluntary_ctxt_switches: %ld");
	}
	fclose(threads);
	return switches;
}

void meter_trace(const char *path, const char *cgroup, char **command)
{
	_Atomic int64_t *total = map_total(path);
	pid_t child = must(fork(), "fork");
	int status;

	if (child == 0) {
		dup2(STDERR_FILENO, STDOUT_FILENO);
		execvp(command[0], command);
		err(127, "cannot run %s", command[0]);
	}
	for (pid_t ended = 0; !ended; sleep_until(monotonic_ns() + TRACE_NS)) {
		ended = must(waitpid(child, &status, WNOHANG), "wait for the command");

		int64_t switches = context_switches(cgroup);
		printf("{\"seconds\": %.6f, \"syscalls\": %" PRId64 ", \"switches\": %" PRId64 "}\n",
		       monotonic_ns() / 1e9, *total, switches);
	}
	if (status != 0)
		errx(1, "%s failed", command[0]);
}
