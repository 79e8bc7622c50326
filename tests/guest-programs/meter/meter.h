/* `meter` looks at a server from outside. Each command prints JSON, one object a line. */
#pragma once

#include <sys/types.h>

#include "../workloads/clock.h"

/* Sends GETs at a fixed rate, and prints the quantiles of their latency. */
void meter_redis(int port, int64_t per_second, int64_t seconds);

/* Prints how long each of `count` requests for /metrics took. */
void meter_scrapes(int port, int64_t count);
/* So many clients ask, and leave without reading. */
void meter_stall(int port, int64_t clients, int seconds);

/*
 * At each of the daemon's next publications, prints the running totals in `paths` and saves the
 * metrics as PREFIX-NUMBER.prom.
 */
void meter_follow(int port, int intervals, const char *prefix, int count, char **paths);
/* Prints a service's running total and its context switches, many times a second, as `command` runs. */
void meter_trace(const char *path, const char *cgroup, char **command);

/* Makes empty syscalls, and prints how long they took in each slice of a few milliseconds. */
void meter_batches(int64_t seconds);

/* Prints the memory and descriptors of a process, and its CPU time with that of its children. */
void meter_process(pid_t pid);

/* Prints how many BPF objects the kernel holds, and the memory that it cannot reclaim. */
void meter_kernel(void);

/* Works briefly in each of `count` cgroups under the current directory, one every `period_us`. */
void visit_cgroups(int64_t count, int64_t period_us, int remove);

/* From the first line that matches `format`, or 0: a descriptor may close at any moment. */
int64_t read_field(const char *path, const char *format);

int connect_to_loopback(int port);

/* The text is valid until the next call. */
const char *fetch_metrics(int port);

static inline int ascending(const void *left, const void *right)
{
	int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;

	return (a > b) - (a < b);
}

static inline void sleep_until(int64_t deadline_ns)
{
	struct timespec deadline = to_timespec(deadline_ns);

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL);
}
