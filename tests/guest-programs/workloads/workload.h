/* A workload repeats one operation, and knows what that asks of the kernel. */
#pragma once

#include <err.h>
#include <stdint.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* For counts that depend on the C library or the kernel's version. */
#define UNKNOWN (-1)

/* What the operations so far have caused, in all of the workload's tasks. */
struct tally {
	int64_t syscalls;
	int64_t page_faults;
	/* True when the workload has one CPU to itself. */
	int64_t context_switches;
};

struct workload {
	const char *name;
	const char *summary;
	/* Optional, and outside of the measured loop. */
	void (*prepare)(void);
	void (*operate)(struct tally *);
};

extern const struct workload getpid_workload, read_workload, stat_workload, signal_workload;
extern const struct workload pipe_workload, thread_pipe_workload, socket_workload;
extern const struct workload fault_workload, mmap_workload, working_set_workload;
extern const struct workload compute_workload, bursts_workload, fork_exec_workload;
extern const struct workload guest_workload, clock_workload, files_workload;

/* A workload that carried on after a failure would report counts that it never made. */
static inline long must(long result, const char *action)
{
	if (result < 0)
		err(1, "cannot %s", action);
	return result;
}

/* Xorshift with a fixed seed, so that two boots do the same work. */
static inline uint64_t next_random(void)
{
	static uint64_t state = 0x9e3779b97f4a7c15;

	state ^= state << 13;
	state ^= state >> 7;
	state ^= state << 17;
	return state;
}
