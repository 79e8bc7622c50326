// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Times syscalls and switches for the histograms. No count or price depends on these probes.
#include "owner.h"

#define PARKING_SLOTS 1024

const volatile __u8 syscall_classes[SYSCALL_NUMBERS] = {};

// User space clears it before each round of timing.
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct timer);
} timers SEC(".maps");

// A syscall that went to sleep. Two tasks in one slot lose one latency.
struct parked_syscall {
	__u32 pid;
	__u32 round;
	__u32 syscall_class;
	__u32 preempted;
	__u64 ran_ns;
} __attribute__((aligned(64)));

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, PARKING_SLOTS);
	__type(key, __u32);
	__type(value, struct parked_syscall);
} parked SEC(".maps");

static __always_inline struct timer *this_timer(void)
{
	__u32 only = 0;

	return bpf_map_lookup_elem(&timers, &only);
}

static __always_inline struct parked_syscall *parking_slot(__u32 pid)
{
	__u32 slot = pid % PARKING_SLOTS;

	return bpf_map_lookup_elem(&parked, &slot);
}

static __always_inline void observe(struct histogram *histogram, __u64 ns)
{
	__u64 rest = (ns - (ns > 0)) >> FIRST_BUCKET_LOG2;
	__u64 bucket = 0;

	// The bucket is the bit length of the rest.
#pragma unroll
	for (int shift = 16; shift; shift /= 2) {
		if (rest >> shift) {
			rest >>= shift;
			bucket += shift;
		}
	}
	bucket += rest;
	// Keeps the compiler from indexing with a copy that the verifier has no bounds for.
	asm volatile("" : "+r"(bucket));
	if (bucket >= BUCKETS)
		bucket = BUCKETS - 1;
	histogram->counts[bucket]++;
	histogram->sum_ns += ns;
}

SEC("raw_tp/sys_enter")
int time_entry(const __u64 *arguments)
{
	struct timer *timer = this_timer();
	__u64 number = arguments[1];

	if (!timer)
		return 0;
	timer->resumed_by = 0;
	timer->syscall_class = number < SYSCALL_NUMBERS ? syscall_classes[number] : 0;
	timer->entered_ns = bpf_ktime_get_ns();
	return 0;
}

SEC("raw_tp/sys_exit")
int time_exit(void)
{
	struct timer *timer = this_timer();

	if (!timer)
		return 0;

	__u64 entered_ns = timer->entered_ns, switched_ns = timer->switched_ns;
	__u32 resumed_by = timer->resumed_by;
	__u64 now = bpf_ktime_get_ns();

	timer->entered_ns = timer->resumed_by = 0;
	if (!entered_ns || is_mitax(current_tgid()))
		return 0;
	observe(&timer->syscalls[timer->syscall_class % SYSCALL_CLASSES], now - entered_ns);
	// No tracepoint ends a switch on every kernel. The resumed syscall's return is the nearest.
	if (resumed_by)
		observe(&timer->switches[(resumed_by - 1) % SWITCH_KINDS], now - switched_ns);
	return 0;
}

// Stops the clock of the syscall that goes to sleep, and starts that of the one that wakes.
SEC("tp_btf/sched_switch")
int time_switch(const __u64 *arguments)
{
	struct task_struct *prev = (void *)arguments[1];
	struct task_struct *next = (void *)arguments[2];
	__u64 loaded_mm = (__u64)prev->active_mm, next_mm = (__u64)next->mm;
	__u32 prev_pid = prev->pid, next_pid = next->pid;
	struct parked_syscall *slot = parking_slot(prev_pid);
	struct timer *timer = this_timer();

	if (!timer)
		return 0;
	timer->switched_ns = bpf_ktime_get_ns();
	if (slot && timer->entered_ns) {
		slot->pid = prev_pid;
		slot->preempted = arguments[0] != 0;
		slot->round = timer->round;
		slot->syscall_class = timer->syscall_class;
		slot->ran_ns = timer->switched_ns - timer->entered_ns;
	}
	timer->entered_ns = timer->resumed_by = 0;
	slot = parking_slot(next_pid);
	if (slot && slot->pid == next_pid && slot->round == timer->round) {
		slot->round = 0;
		timer->syscall_class = slot->syscall_class;
		timer->entered_ns = timer->switched_ns - slot->ran_ns;
		if (!slot->preempted)
			timer->resumed_by = 1 + (next_mm && next_mm != loaded_mm);
	}
	return 0;
}

// Without BTF, a syscall that sleeps is not timed.
SEC("raw_tp/sched_switch")
int time_switch_plain(void)
{
	struct timer *timer = this_timer();

	if (timer)
		timer->entered_ns = 0;
	return 0;
}
