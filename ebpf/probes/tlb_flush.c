// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Counts TLB flushes by reason. Only x86 fires this tracepoint.
#include "counters.h"

#define TLB_FLUSH_ON_TASK_SWITCH 0

SEC("raw_tp/tlb_flush")
int count_flush(const __u64 *arguments)
{
	__u64 reason = arguments[0], pages = arguments[1];

	// With no pages, a task switch loaded CR3 and kept the TLB.
	if (reason >= FLUSH_REASONS || (reason == TLB_FLUSH_ON_TASK_SWITCH && pages == 0))
		return 0;
	return count(FIRST_FLUSH_COUNTER + reason);
}
