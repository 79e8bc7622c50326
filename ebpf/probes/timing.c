// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Times syscalls and switches for the histograms. No count or price depends on these probes.
#include "counters.h"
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

// A round ends when this is full, which limits its cost whatever the load and the number of CPUs.
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 256 * 1024);
} timings SEC(".maps");

// A syscall that went to sleep. If two tasks share a slot, one latency is lost.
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
	timer->exits++;
	if (!entered_ns)
		return 0;

	struct timing timing = {
		.owner = current_owner(),
		.syscall_ns = now - entered_ns,
		// No tracepoint ends a switch on every kernel. The resumed syscall's return is the nearest.
		.switch_ns = now - switched_ns,
		.syscall_class = timer->syscall_class,
		.resumed_by = resumed_by,
	};
	__u64 no_loans = 0;

	if (timing.owner == OWNER_MITAX) {
		if (timing.syscall_ns < timer->empty_syscall_ns)
			timer->empty_syscall_ns = timing.syscall_ns;
	} else if (timer->round && timing.owner != OWNER_UNKNOWN &&
		   bpf_ringbuf_output(&timings, &timing, sizeof(timing), BPF_RB_NO_WAKEUP)) {
		// User space waits on that ring, so this wakes it to detach the probes.
		bpf_ringbuf_output(&overdrafts, &no_loans, sizeof(no_loans), 0);
		timer->round = 0;
	}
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
