// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Counts syscalls and times them on the CPU. The hottest path that there is.
#include "closing.h"

const volatile __u8 syscall_classes[SYSCALL_NUMBERS] = {};

SEC("raw_tp/sys_enter")
int syscall_enter(const __u64 *arguments)
{
	struct cpu_state *cpu = this_cpu();
	__u64 number = arguments[1], call = call_of(number);

	if (!cpu || has_expired(cpu))
		return 0;
	cpu->report.counts[COUNT_SYSCALL]++;
	// Keeps the compiler from indexing with a copy that the verifier has no bounds for.
	asm volatile("" : "+r"(call));
	if (call < CALLS)
		cpu->report.counts[COUNT_CALLS + call]++;
	cpu->cursor.resumed_by = 0;
	cpu->cursor.syscall_class = number < SYSCALL_NUMBERS ? syscall_classes[number] : 0;
	cpu->cursor.syscall_entered_ns = bpf_ktime_get_ns();
	if (cpu->cursor.syscall_entered_ns > deadline_ns) {
		cpu->cursor.expired_deadline_ns = deadline_ns;
		close_with(cpu, cpu->cursor.opt_ins);
	}
	return 0;
}

SEC("raw_tp/sys_exit")
int syscall_exit(void)
{
	struct cpu_state *cpu = this_cpu();

	if (!cpu || has_expired(cpu))
		return 0;

	__u64 entered_ns = cpu->cursor.syscall_entered_ns;
	__u64 running_since_ns = cpu->cursor.running_since_ns;
	__u32 resumed_by = cpu->cursor.resumed_by;
	__u64 now = bpf_ktime_get_ns();

	cpu->cursor.syscall_entered_ns = 0;
	if (!cpu->cursor.timing)
		return 0;
	if (entered_ns)
		observe(&cpu->report.syscalls[cpu->cursor.syscall_class % SYSCALL_CLASSES],
			now - entered_ns);
	// No tracepoint ends a switch on every kernel. The resumed syscall's return is the nearest.
	if (resumed_by) {
		cpu->cursor.resumed_by = 0;
		observe(&cpu->report.switches[(resumed_by - 1) % SWITCH_KINDS],
			now - running_since_ns);
	}
	return 0;
}
