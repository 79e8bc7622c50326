// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Tells the faults that entered the kernel from those taken inside it.
#include "state.h"

static __always_inline int count_fault(int is_from_user)
{
	struct cpu_state *cpu = this_cpu();

	if (!cpu)
		return 0;
	if (is_from_user)
		cpu->report.counts[COUNT_PAGE_FAULT]++;
	else
		cpu->report.counts[COUNT_KERNEL_PAGE_FAULT]++;
	return 0;
}

#if defined(__TARGET_ARCH_x86_64)
SEC("raw_tp/page_fault_user")
int page_fault_user(void)
{
	return count_fault(1);
}

SEC("raw_tp/page_fault_kernel")
int page_fault_kernel(void)
{
	return count_fault(0);
}
#else
// arm64 has no tracepoint for this, only a software counter on each CPU.
SEC("perf_event")
int page_fault(const struct perf_context *context)
{
	return count_fault(is_user_address(context->ip));
}
#endif
