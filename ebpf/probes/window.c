// SPDX-License-Identifier: MIT OR GPL-2.0-only
// These programs are never attached. User space runs one on each CPU as a window opens, is read or
// closes (an edge), so that a CPU with no context switch still reports its counts.
#include "tally.h"

// Learns mitax's own process ids. The arguments are its id and its helper's, as mitax knows them.
SEC("raw_tp/identify")
int identify(const __u64 *arguments)
{
	own_tgid = current_tgid();
	// In a PID namespace the helper's number means nothing here.
	helper_tgid = own_tgid == arguments[0] ? arguments[1] : 0;
	return 0;
}

// Returns the microseconds that this CPU has paid since the last edge.
static __always_inline int edge_with(const struct edge *edge, struct cpu_state *cpu, __u32 opt_ins)
{
	__u64 spent_ns = cpu->spent_ns;

	if (cpu->is_open) {
		add_to_tally(cpu, current_owner(), opt_ins, 0, 0);
	} else {
#pragma unroll
		for (int counter = 0; counter < COUNTERS; counter++)
			cpu->tallied[counter] = cpu->counts[counter];
		cpu->running_since_ns = cpu->refilled_at_ns = bpf_ktime_get_ns();
		cpu->credit_ns = edge->first_credit_ns;
		cpu->overdrafts = cpu->loaded_mm = cpu->opt_ins = 0;
	}
	cpu->account_pid = cpu->spent_ns = 0;
	cpu->allowance = edge->allowance;
	cpu->is_open = edge->opens;
	return spent_ns / 1000;
}

SEC("raw_tp/window_edge")
int window_edge(const struct edge *edge)
{
	struct cpu_state *cpu = this_cpu();
	struct task_struct *task = (void *)bpf_get_current_task();

	return cpu ? edge_with(edge, cpu, BPF_CORE_READ(task, atomic_flags)) : 0;
}

// Without BTF, or under lockdown, the task's opt-ins are known only if it was switched in.
SEC("raw_tp/window_edge_plain")
int window_edge_plain(const struct edge *edge)
{
	struct cpu_state *cpu = this_cpu();

	return cpu ? edge_with(edge, cpu, cpu->opt_ins) : 0;
}
