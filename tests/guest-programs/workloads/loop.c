#include "loop.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "clock.h"
#include "marker.h"

#define PACE_PERIOD_NS 1000000
#define MAX_JITTER_SPINS 16
#define SETTLE_US 10000

static volatile sig_atomic_t expired;

static void expire(int signal_number)
{
	(void)signal_number;
	expired = 1;
}

/* A loop of constant length locks step with a sampler when time is counted in instructions. */
static void jitter(void)
{
	for (unsigned spins = next_random() % MAX_JITTER_SPINS; spins > 0; spins--)
		__asm__ volatile("");
}

static void sleep_until(int64_t deadline_ns, struct tally *tally)
{
	struct timespec deadline = to_timespec(deadline_ns);

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL);
	if (tally->syscalls != UNKNOWN)
		tally->syscalls++;
}

static void print_count(const char *name, int64_t count)
{
	if (count == UNKNOWN)
		printf(", \"%s\": null", name);
	else
		printf(", \"%s\": %" PRId64, name, count);
}

void run_loop(const struct workload *workload, struct plan plan)
{
	struct tally tally = { 0 };
	int64_t operations = 0;

	if (workload->prepare)
		workload->prepare();
	/* A child can run ahead of its parents, whose last calls before they wait would be counted. */
	if (plan.marked)
		usleep(SETTLE_US);
	if (plan.seconds > 0)
		call_every((int64_t)(plan.seconds * NS_PER_SECOND), SIGALRM, expire);

	int64_t start_ns = monotonic_ns();
	if (plan.marked)
		EMIT_MARKER(MARKER_BEGIN);
	while (operations < plan.operations && !expired) {
		workload->operate(&tally);
		jitter();
		operations++;
		if (plan.pace && operations % plan.pace == 0)
			sleep_until(start_ns + operations / plan.pace * PACE_PERIOD_NS, &tally);
	}
	if (plan.marked)
		EMIT_MARKER(MARKER_END);
	int64_t wall_ns = monotonic_ns() - start_ns;

	printf("{\"name\": \"%s\"", workload->name);
	print_count("operations", operations);
	print_count("syscalls", tally.syscalls);
	print_count("page_faults", tally.page_faults);
	/* A paced loop sleeps only when it has not fallen behind. */
	print_count("context_switches", plan.pace ? UNKNOWN : tally.context_switches);
	print_count("wall_ns", wall_ns);
	puts("}");
}
