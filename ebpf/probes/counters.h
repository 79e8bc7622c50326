// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Keeps each CPU's counters, and the token bucket that tells user space when counting is too
// costly.
#pragma once
#include "records.h"

// Events of a kind are paid for in batches of this size, so that most of them read no clock.
#define EVENTS_PER_PAYMENT 256
#define SPEED_CHECK_ROUNDS 2
#define SPEED_CHECK_READS 8

struct cpu_state {
	// These only grow, since a reset could race with the increment that it interrupts.
	__u32 counts[COUNTERS];
	__u32 tallied[COUNTERS];
	__u32 is_open;
	__u32 opt_ins;
	__u32 last_user_opt_ins;
	// The task that was last switched in, or zero after a window's edge, and its runtime then.
	int account_pid;
	__u64 account_ns;
	__u64 running_since_ns;
	__u64 loaded_mm;

	struct allowance allowance;
	__s64 credit_ns;
	__u64 refilled_at_ns;
	__u64 spent_ns;
	__u64 overdrafts;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct cpu_state);
} cpu_states SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	// This is one page on any kernel.
	__uint(max_entries, 64 * 1024);
} overdrafts SEC(".maps");

const volatile __u8 syscall_calls[SYSCALL_NUMBERS] = {};

static __always_inline __u8 call_of(__u64 number)
{
	// Keeps the compiler from checking the bound in a form that the verifier cannot follow.
	asm volatile("" : "+r"(number));
	return number < SYSCALL_NUMBERS ? syscall_calls[number] : CALL_OTHER;
}

static __always_inline struct cpu_state *this_cpu(void)
{
	__u32 only = 0;

	return bpf_map_lookup_elem(&cpu_states, &only);
}

// Times some helper calls, which are most of a probe's work. The probes' cost follows this time as
// the CPU's clock and its other thread change. Returns the clock's last reading.
static __always_inline __u64 check_speed(struct cpu_state *cpu)
{
	__u64 best_ns = ~0ULL, now = bpf_ktime_get_ns();

#pragma unroll
	for (int round = 0; round < SPEED_CHECK_ROUNDS; round++) {
		__u64 start = now;

#pragma unroll
		for (int read = 0; read < SPEED_CHECK_READS; read++)
			now = bpf_ktime_get_ns();
		if (now - start < best_ns)
			best_ns = now - start;
	}
	cpu->counts[COUNT_SPEED_CHECK]++;
	cpu->counts[COUNT_SPEED_CHECK_NS] += best_ns;
	return now;
}

// Pays from the token bucket. A CPU that runs out takes a loan, and reports its number of loans.
static __always_inline void spend_allowance(struct cpu_state *cpu, __u64 cost_ns)
{
	const struct allowance *allowance = &cpu->allowance;
	__u64 now = check_speed(cpu);
	__s64 credit_ns =
		cpu->credit_ns + ((now - cpu->refilled_at_ns) * allowance->refill >> REFILL_BITS);

	if (credit_ns > (__s64)allowance->max_credit_ns)
		credit_ns = allowance->max_credit_ns;
	cpu->credit_ns = credit_ns - cost_ns;
	cpu->refilled_at_ns = now;
	cpu->spent_ns += cost_ns;
	if (cpu->credit_ns < 0) {
		cpu->credit_ns += allowance->loan_ns;
		cpu->overdrafts++;
		bpf_ringbuf_output(&overdrafts, &cpu->overdrafts, sizeof(cpu->overdrafts), 0);
	}
}

static __always_inline int count(__u64 counter)
{
	struct cpu_state *cpu = this_cpu();

	// Keeps the compiler from indexing with a copy that the verifier has no bounds for.
	asm volatile("" : "+r"(counter));
	if (cpu && counter < COUNTERS && ++cpu->counts[counter] % EVENTS_PER_PAYMENT == 0)
		spend_allowance(cpu, cpu->allowance.event_ns * EVENTS_PER_PAYMENT);
	return 0;
}
