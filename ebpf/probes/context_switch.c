// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Counts switches by what the kernel does on them, and charges each time slice to its owner.
#include "owner.h"

#define PARKING_SLOTS 1024

// A syscall that went to sleep. Two tasks in one slot lose a latency, never a count.
struct parked_syscall {
	__u32 pid;
	__u32 window;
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

static __always_inline struct parked_syscall *parking_slot(__u32 pid)
{
	__u32 slot = pid % PARKING_SLOTS;

	return bpf_map_lookup_elem(&parked, &slot);
}

// Returns whether the next task wakes from a sleep in a syscall, which is then about to return.
static __always_inline int swap_syscalls(struct cursor *cursor, __u32 prev, int preempted,
					 __u32 next, __u64 now)
{
	struct parked_syscall *slot = parking_slot(prev);

	if (slot && cursor->syscall_entered_ns) {
		slot->pid = prev;
		slot->preempted = preempted;
		slot->window = cursor->window;
		slot->syscall_class = cursor->syscall_class;
		slot->ran_ns = now - cursor->syscall_entered_ns;
	}
	cursor->syscall_entered_ns = 0;
	slot = parking_slot(next);
	if (slot && slot->pid == next && slot->window == cursor->window) {
		slot->window = 0;
		cursor->syscall_class = slot->syscall_class;
		cursor->syscall_entered_ns = now - slot->ran_ns;
		return !slot->preempted;
	}
	return 0;
}

// Returns what the scheduler charged for the slice that ends, less its length. A task that wakes an
// idle CPU is charged from its wake-up on, and some kernels leave out interrupts and stolen time.
static __always_inline __s64 swap_accounts(struct cursor *cursor, const struct task_struct *prev,
					   const struct task_struct *next, __u64 now)
{
	__u64 before = cursor->account_ns;
	__s64 surcharge_ns = prev->se.sum_exec_runtime - before - (now - cursor->running_since_ns);

	cursor->account_ns = next->se.sum_exec_runtime;
	return before ? surcharge_ns : 0;
}

// Mirrors switch_mm_irqs_off() and cond_mitigation(). A kernel thread or idle keeps the last user
// address space as its active_mm, so A, idle, B changes it and A, idle, A does not.
static __always_inline void count_switch(struct cpu_state *cpu, int other_space, __u32 from, __u32 to)
{
	__u64 *counts = cpu->report.counts;

	counts[COUNT_CONTEXT_SWITCH]++;
	if ((from ^ to) & OPTED_IN_SSBD)
		counts[COUNT_SSBD_TOGGLE]++;
	if (!other_space)
		return;
	counts[COUNT_PROCESS_SWITCH]++;
	counts[COUNT_ADDRESS_SPACE_SWITCH]++;
	if ((cpu->cursor.last_user_opt_ins | to) & OPTED_IN_IBPB)
		counts[COUNT_OPTED_IN_SWITCH]++;
}

// On x86, freeing the page tables of the last user makes its lazy CPU load the kernel's own.
static __always_inline int left_for_init_mm(const struct cursor *cursor, struct mm_struct *lazy_mm)
{
#if defined(__TARGET_ARCH_x86_64)
	return cursor->loaded_mm && !lazy_mm->mm_users.counter;
#else
	return (void)cursor, (void)lazy_mm, 0;
#endif
}

SEC("tp_btf/sched_switch")
int context_switch(const __u64 *arguments)
{
	struct task_struct *prev = (void *)arguments[1];
	struct task_struct *next = (void *)arguments[2];
	struct cpu_state *cpu = this_cpu();

	if (!cpu)
		return 0;
	if (!cpu->cursor.window) {
		cpu->report.counts[COUNT_CONTEXT_SWITCH]++;
		return 0;
	}

	// The verifier searches all of the kernel's types for each pointer that is read, on each path
	// that leads there. So they are read once, before the paths divide.
	struct mm_struct *active_mm = prev->active_mm;
	__u64 prev_mm = (__u64)prev->mm, next_mm = (__u64)next->mm;

	asm volatile("" : "+r"(active_mm), "+r"(prev_mm), "+r"(next_mm));

	__u64 now = bpf_ktime_get_ns(), owner = current_owner(), loaded_mm = (__u64)active_mm;
	__u32 from = prev->atomic_flags, to = next->atomic_flags, next_pid = next->pid;
	int other_space = next_mm && next_mm != loaded_mm;
	// The next task's clock is the one that runs during a switch, unless it is idle or ours.
	int prev_pays = next_pid == 0 || owner == OWNER_MITAX;

	// An exec loads an address space with no context switch, and with no barrier.
	if (cpu->cursor.loaded_mm && cpu->cursor.loaded_mm != loaded_mm && owner != OWNER_IDLE)
		cpu->report.counts[COUNT_ADDRESS_SPACE_SWITCH]++;
	if (!prev_mm && left_for_init_mm(&cpu->cursor, active_mm))
		cpu->report.counts[COUNT_ADDRESS_SPACE_SWITCH]++;
	if (prev_mm)
		cpu->cursor.last_user_opt_ins = from;
	if (next_pid == 0)
		cpu->report.counts[COUNT_IDLE_ENTRY]++;
	if (prev_pays)
		count_switch(cpu, other_space, from, to);

	__s64 surcharge_ns = swap_accounts(&cpu->cursor, prev, next, now);

	charge(cpu, owner, from, now)->surcharge_ns += surcharge_ns;
	if (!prev_pays)
		count_switch(cpu, other_space, from, to);

	if (next_mm)
		cpu->cursor.last_user_opt_ins = to;
	cpu->cursor.loaded_mm = next_mm;
	cpu->cursor.opt_ins = to;
	cpu->cursor.timing = (__u32)next->tgid != own_tgid;

	int wakes = swap_syscalls(&cpu->cursor, prev->pid, arguments[0] != 0, next_pid, now);

	cpu->cursor.resumed_by = wakes ? 1 + other_space : 0;
	return 0;
}

// Without BTF the tasks cannot be read, but their time can still be charged.
SEC("raw_tp/sched_switch")
int context_switch_plain(void)
{
	struct cpu_state *cpu = this_cpu();

	if (!cpu)
		return 0;
	cpu->report.counts[COUNT_CONTEXT_SWITCH]++;
	cpu->cursor.syscall_entered_ns = 0;
	if (cpu->cursor.window) {
		cpu->cursor.timing = 1;
		charge(cpu, current_owner(), 0, bpf_ktime_get_ns());
	}
	return 0;
}
