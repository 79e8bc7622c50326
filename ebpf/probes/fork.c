// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Follows a recorded command into its children.
#include "owner.h"

SEC("tp_btf/sched_process_fork")
int follow_fork(const __u64 *arguments)
{
	struct task_struct *child = (void *)arguments[1];
	__u32 child_tgid = child->tgid;

	if (child_tgid == current_tgid())
		return 0;

	__u64 parent = current_owner();
	__u8 *flag = followed_flag(child_tgid);

	// Written either way, since process ids are used again.
	if (flag)
		*flag = parent == OWNER_MITAX || parent == OWNER_COMMAND;
	return 0;
}
