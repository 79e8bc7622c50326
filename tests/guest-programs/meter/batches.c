/*
 * A loop of empty syscalls that times itself in batches of a few microseconds.
 *
 * An interrupt or another task makes one batch long. A probe makes every call slower, but so does a
 * neighbour on the core. To tell those two apart, a few batches make a call that seccomp refuses.
 * It enters the kernel in the same way, but syscall_trace_enter() returns before the tracepoint.
 */
#include <errno.h>
#include <inttypes.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "meter.h"

#define CALLS_PER_BATCH 8
#define BATCHES_PER_GROUP 32
#define GROUPS_PER_SLICE 63
#define REFUSED SYS_getppid
/* A neighbour on the core slows a batch by less than this. */
#define STALL_FACTOR 1.7
/* Some kernels leave interrupts out of a task's CPU time, so a shorter wait counts as a stall. */
#define MIN_WAIT_NS 100000

static void refuse_one_syscall(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, REFUSED, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { LENGTH(code), code };

	must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "give up new privileges");
	must(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &filter),
	     "install a seccomp filter");
}

/* Each batch starts where the last one ended, so that no stall falls between two. */
static int64_t time_batch(long number, int64_t *clock_ns)
{
	int64_t start_ns = *clock_ns;

	for (int i = 0; i < CALLS_PER_BATCH; i++)
		syscall(number);
	*clock_ns = monotonic_ns();
	return *clock_ns - start_ns;
}

static int64_t median(int64_t *times)
{
	qsort(times, GROUPS_PER_SLICE, sizeof(*times), ascending);
	return times[GROUPS_PER_SLICE / 2];
}

/* Returns how long the batches took beyond their median, if they stalled, and adds up their times. */
static int64_t stalls(const int64_t *batches, size_t count, int64_t median_ns, int64_t *wall_ns)
{
	int64_t stalled_ns = 0;

	for (size_t i = 0; i < count; i++) {
		*wall_ns += batches[i];
		if (batches[i] > median_ns * STALL_FACTOR)
			stalled_ns += batches[i] - median_ns;
	}
	return stalled_ns;
}

static void time_slice(void)
{
	int64_t batches[GROUPS_PER_SLICE * BATCHES_PER_GROUP];
	int64_t allowed[GROUPS_PER_SLICE], refused[GROUPS_PER_SLICE];
	/* Reading the CPU time makes the scheduler look for another task, so waits gather here. */
	int64_t asked_ns = monotonic_ns(), used_ns = thread_cpu_ns();
	int64_t clock_ns = monotonic_ns(), wall_ns = 0, *batch = batches;
	int64_t between_ns = clock_ns - asked_ns;

	for (int group = 0; group < GROUPS_PER_SLICE; group++) {
		for (int i = 0; i < BATCHES_PER_GROUP; i++)
			*batch++ = time_batch(SYS_getpid, &clock_ns);
		allowed[group] = batch[-1];
		refused[group] = time_batch(REFUSED, &clock_ns);
	}
	used_ns = thread_cpu_ns() - used_ns;
	between_ns += monotonic_ns() - clock_ns;

	int64_t allowed_ns = median(allowed), refused_ns = median(refused);
	int64_t stalled_ns = stalls(batches, LENGTH(batches), allowed_ns, &wall_ns) +
			     stalls(refused, LENGTH(refused), refused_ns, &wall_ns);
	int64_t waited_ns = wall_ns - used_ns < MIN_WAIT_NS ? 0 : wall_ns - used_ns;

	printf("{\"running\": %" PRId64 ", \"waited\": %" PRId64 ", \"stalled\": %" PRId64
	       ", \"allowed\": %" PRId64 ", \"refused\": %" PRId64 "}\n",
	       wall_ns - waited_ns, waited_ns + between_ns, stalled_ns - waited_ns, allowed_ns,
	       refused_ns);
}

void meter_batches(int64_t seconds)
{
	refuse_one_syscall();
	for (int64_t end_ns = monotonic_ns() + seconds * NS_PER_SECOND; monotonic_ns() < end_ns;)
		time_slice();
}
