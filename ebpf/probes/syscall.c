// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Counts syscalls by their kind of call. This is mitax's hottest path.
#include "counters.h"

SEC("tp_btf/sys_enter")
int count_syscall(const __u64 *arguments)
{
	return count(FIRST_CALL_COUNTER + (is_32_bit((void *)arguments[0]) ? CALL_OTHER : call_of(arguments[1])));
}

SEC("raw_tp/sys_enter")
int count_syscall_plain(const __u64 *arguments)
{
	return count(FIRST_CALL_COUNTER + call_of(arguments[1]));
}
