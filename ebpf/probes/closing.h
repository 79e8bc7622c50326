// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Ends a window on this CPU: when user space says so, or when it has stalled past the deadline.
#pragma once
#include "owner.h"

__u64 deadline_ns = 0;

static __always_inline int has_expired(const struct cpu_state *cpu)
{
	return cpu->cursor.expired_deadline_ns == deadline_ns;
}

#define SPEED_CHECK_ROUNDS 3
#define SPEED_CHECK_READS 32

// How fast this CPU is running just now: the best time for some work that is much like a probe's.
static __always_inline __u64 speed_check_ns(void)
{
	__u64 best = ~0ULL;

#pragma unroll
	for (int round = 0; round < SPEED_CHECK_ROUNDS; round++) {
		__u64 start = bpf_ktime_get_ns(), end = start;

#pragma unroll
		for (int read = 0; read < SPEED_CHECK_READS; read++)
			end = bpf_ktime_get_ns();
		if (end - start < best)
			best = end - start;
	}
	return best;
}

static __always_inline int close_with(struct cpu_state *cpu, __u32 opt_ins)
{
	if (!cpu->cursor.window)
		return 0;
	cpu->cursor.window = cpu->cursor.timing = 0;
	cpu->report.closed_ns = bpf_ktime_get_ns();
	charge(cpu, current_owner(), opt_ins, cpu->report.closed_ns);
	cpu->report.speed_check_ns = speed_check_ns();
	return 0;
}
