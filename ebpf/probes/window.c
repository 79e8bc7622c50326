// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The edges of a window. Never attached: user space runs these on each CPU, so that a CPU with no
// event at all still says whose time it was.
#include "closing.h"

SEC("raw_tp/identify")
int identify(void)
{
	own_tgid = current_tgid();
	return 0;
}

SEC("raw_tp/set_deadline")
int set_deadline(const __u64 *arguments)
{
	deadline_ns = bpf_ktime_get_ns() + arguments[0];
	return 0;
}

SEC("raw_tp/open_window")
int open_window(const __u64 *arguments)
{
	struct cpu_state *cpu = this_cpu();

	if (!cpu)
		return 0;
	for (int slot = 0; slot < TALLIES; slot++)
		cpu->report.tallies[slot] = (struct tally){};
	__builtin_memset(cpu->report.flushes, 0, sizeof(cpu->report.flushes));
	cpu->cursor = (struct cursor){
		.timing = current_tgid() != own_tgid,
		.last_user_opt_ins = cpu->cursor.last_user_opt_ins,
	};
	__builtin_memcpy(cpu->cursor.charged, cpu->report.counts, sizeof(cpu->cursor.charged));
	cpu->report.opened_ns = cpu->cursor.running_since_ns = bpf_ktime_get_ns();
	cpu->cursor.window = arguments[0];
	return 0;
}

SEC("raw_tp/close_window")
int close_window(void)
{
	struct cpu_state *cpu = this_cpu();
	struct task_struct *task = (void *)bpf_get_current_task();

	return cpu ? close_with(cpu, BPF_CORE_READ(task, atomic_flags)) : 0;
}

// Without BTF, or under lockdown: the task's opt-ins are known only if it was switched in.
SEC("raw_tp/close_window_plain")
int close_window_plain(void)
{
	struct cpu_state *cpu = this_cpu();

	return cpu ? close_with(cpu, cpu->cursor.opt_ins) : 0;
}
