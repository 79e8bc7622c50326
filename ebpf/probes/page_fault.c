// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Tells the faults that entered the kernel from those taken inside it, on the kernel's own software
// counter. arm64 has no tracepoint for this.
#include "state.h"

SEC("perf_event")
int page_fault(const struct perf_context *context)
{
	struct cpu_state *cpu = this_cpu();

	if (!cpu)
		return 0;
	if (is_user_address(context->ip))
		cpu->report.counts[COUNT_PAGE_FAULT]++;
	else
		cpu->report.counts[COUNT_KERNEL_PAGE_FAULT]++;
	return 0;
}
