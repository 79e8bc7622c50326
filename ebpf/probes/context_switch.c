// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Counts switches by what the kernel does on them, and charges each time slice to its owner.
#include "tally.h"

static __always_inline void pay_for_switch(struct cpu_state *cpu)
{
	if (cpu->counts[COUNT_CONTEXT_SWITCH] % EVENTS_PER_PAYMENT == 0)
		spend_allowance(cpu, cpu->allowance.switch_ns * EVENTS_PER_PAYMENT);
}

// Mirrors switch_mm_irqs_off() and cond_mitigation(). A kernel thread or idle keeps the last user
// address space as its active_mm, so A, idle, B changes it and A, idle, A does not.
static __always_inline void add_switch(struct cpu_state *cpu, int other_space, __u32 from, __u32 to)
{
	__u32 *counts = cpu->counts;

	counts[COUNT_CONTEXT_SWITCH]++;
	if ((from ^ to) & OPTED_IN_SSBD)
		counts[COUNT_SSBD_TOGGLE]++;
	if (!other_space)
		return;
	counts[COUNT_PROCESS_SWITCH]++;
	counts[COUNT_ADDRESS_SPACE_SWITCH]++;
	if ((cpu->last_user_opt_ins | to) & OPTED_IN_IBPB)
		counts[COUNT_OPTED_IN_SWITCH]++;
}

// On x86, freeing the page tables of the last user makes its lazy CPU load the kernel's own.
static __always_inline int left_for_init_mm(const struct cpu_state *cpu, struct mm_struct *lazy_mm)
{
#if defined(__TARGET_ARCH_x86_64)
	return cpu->loaded_mm && !lazy_mm->mm_users.counter;
#else
	return (void)cpu, (void)lazy_mm, 0;
#endif
}

// Returns the scheduler's charge for this time slice, or zero if its start was not seen. Some
// kernels leave switches out of the tracepoint.
static __always_inline __u64 charged_ns(const struct cpu_state *cpu, const struct task_struct *prev)
{
	return cpu->account_pid == prev->pid ? prev->se.sum_exec_runtime - cpu->account_ns : 0;
}

SEC("tp_btf/sched_switch")
int count_switch(const __u64 *arguments)
{
	struct task_struct *prev = (void *)arguments[1];
	struct task_struct *next = (void *)arguments[2];
	struct cpu_state *cpu = this_cpu();

	if (!cpu || !cpu->is_open)
		return 0;

	// The verifier searches all of the kernel's types for each pointer that is read, on each path
	// that leads there. So they are read once, before the paths divide.
	struct mm_struct *active_mm = prev->active_mm;
	__u64 prev_mm = (__u64)prev->mm, next_mm = (__u64)next->mm;

	asm volatile("" : "+r"(active_mm), "+r"(prev_mm), "+r"(next_mm));

	__u64 owner = owner_of(prev->tgid), loaded_mm = (__u64)active_mm;
	__u32 from = prev->atomic_flags, to = next->atomic_flags;
	int other_space = next_mm && next_mm != loaded_mm, goes_idle = next->pid == 0;
	// The next task's clock is the one that runs during a switch, unless it is idle or ours.
	int prev_pays = goes_idle || owner == OWNER_MITAX;

	// An exec loads an address space with no context switch, and with no barrier.
	if (cpu->loaded_mm && cpu->loaded_mm != loaded_mm && owner != OWNER_IDLE)
		cpu->counts[COUNT_ADDRESS_SPACE_SWITCH]++;
	if (!prev_mm && left_for_init_mm(cpu, active_mm))
		cpu->counts[COUNT_ADDRESS_SPACE_SWITCH]++;
	if (prev_mm)
		cpu->last_user_opt_ins = from;
	if (goes_idle)
		cpu->counts[COUNT_IDLE_ENTRY]++;
	// Mirrors how __schedule() counts voluntary switches. The first argument means preemption.
	cpu->counts[COUNT_WAKE_UP] += !arguments[0] && !is_runnable(prev);
	if (prev_pays)
		add_switch(cpu, other_space, from, to);
	add_to_tally(cpu, owner, from, charged_ns(cpu, prev), KERNEL_GIVES_ANCESTORS);
	if (!prev_pays)
		add_switch(cpu, other_space, from, to);

	if (next_mm)
		cpu->last_user_opt_ins = to;
	cpu->account_pid = next->pid;
	cpu->account_ns = next->se.sum_exec_runtime;
	cpu->loaded_mm = next_mm;
	cpu->opt_ins = to;
	pay_for_switch(cpu);
	return 0;
}

// Without BTF the tasks cannot be read, but their time can still be charged.
SEC("raw_tp/sched_switch")
int count_switch_plain(void)
{
	struct cpu_state *cpu = this_cpu();

	if (!cpu || !cpu->is_open)
		return 0;
	cpu->counts[COUNT_CONTEXT_SWITCH]++;
	add_to_tally(cpu, current_owner(), 0, 0, 0);
	pay_for_switch(cpu);
	return 0;
}
