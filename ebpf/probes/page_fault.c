// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Tells the faults that entered the kernel from those taken inside it. A task's own count cannot.
#include "counters.h"

#if defined(__TARGET_ARCH_x86_64)
SEC("raw_tp/page_fault_user")
int count_user_fault(void)
{
	return count(COUNT_PAGE_FAULT);
}

SEC("raw_tp/page_fault_kernel")
int count_kernel_fault(void)
{
	return count(COUNT_KERNEL_PAGE_FAULT);
}
#else
// arm64 has no tracepoint for this, only a software counter on each CPU.
SEC("perf_event")
int count_fault(const struct perf_context *context)
{
	return count(is_user_address(context->ip) ? COUNT_PAGE_FAULT : COUNT_KERNEL_PAGE_FAULT);
}
#endif
