/* Services that count their own syscalls, in four shapes of load. */
#include "service.h"

#include <string.h>

#include "clock.h"
#include "total.h"

#define TICKS_PER_SECOND 100
#define TRIAL_CALLS 2000
#define TRIAL_SPINS 10000000
#define BURST_FACTOR 5

static _Atomic int64_t *total;

static void call(const struct workload *workload)
{
	struct tally tally = { 0 };

	workload->operate(&tally);
	atomic_fetch_add_explicit(total, tally.syscalls, memory_order_relaxed);
}

/* The trial and the load must run the same code, or its alignment could change the speed. */
static __attribute__((noinline)) void spin(int64_t spins)
{
	while (spins-- > 0)
		__asm__ volatile("");
}

/* It never sleeps, and computes a fixed amount between calls, so a slower call lowers its rate. */
static _Noreturn void serve_steadily(int64_t per_second)
{
	int64_t start_ns = thread_cpu_ns();

	for (int i = 0; i < TRIAL_CALLS; i++)
		call(&read_workload);

	int64_t called_ns = thread_cpu_ns();
	int64_t gap_ns = NS_PER_SECOND / per_second - (called_ns - start_ns) / TRIAL_CALLS;

	spin(TRIAL_SPINS);
	for (int64_t spins = gap_ns * TRIAL_SPINS / (thread_cpu_ns() - called_ns);;) {
		call(&read_workload);
		spin(spins);
	}
}

/* Wakes on every tick of a stretch, and makes its share of `per_second`. The sleep is one of them. */
static void work(const struct workload *workload, int64_t per_second, int64_t ticks)
{
	static int64_t deadline_ns;

	if (!deadline_ns)
		deadline_ns = monotonic_ns();
	while (ticks-- > 0) {
		for (int64_t calls = per_second / TICKS_PER_SECOND; calls > 1; calls--)
			call(workload);
		/* A stretch with no work is one long sleep. */
		deadline_ns += NS_PER_SECOND / TICKS_PER_SECOND;
		if (per_second == 0 && ticks > 0)
			continue;

		struct timespec deadline = to_timespec(deadline_ns);

		atomic_fetch_add_explicit(total, 1, memory_order_relaxed);
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL);
	}
}

static int64_t between(int64_t least, int64_t most)
{
	return least + (int64_t)(next_random() % (uint64_t)(most - least + 1));
}

void serve(const char *shape, int64_t per_second, const char *path)
{
	const struct workload *const kinds[] = { &stat_workload, &getpid_workload, &read_workload };

	if (per_second < TICKS_PER_SECOND)
		errx(2, "a service makes at least %d syscalls a second", TICKS_PER_SECOND);
	total = map_total(path);
	read_workload.prepare();
	if (strcmp(shape, "steady") == 0)
		serve_steadily(per_second);
	for (size_t turn = 0;; turn++) {
		if (strcmp(shape, "timer") == 0) {
			work(&stat_workload, per_second, TICKS_PER_SECOND);
		} else if (strcmp(shape, "bursty") == 0) {
			work(&getpid_workload, per_second * BURST_FACTOR, between(10, 70));
			work(&getpid_workload, 0, between(10, 70) * (BURST_FACTOR - 1));
		} else if (strcmp(shape, "changing") == 0) {
			int64_t rate = per_second * between(25, 175) / 100;

			work(kinds[turn % LENGTH(kinds)], rate, between(700, 1300));
		} else {
			errx(2, "there is no shape '%s'", shape);
		}
	}
}
