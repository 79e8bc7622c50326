// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Follows a recorded command into its children.
#include "owner.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct sigaction {
	void *sa_handler;
	unsigned long sa_flags;
};

struct k_sigaction {
	struct sigaction sa;
};

struct sighand_struct {
	struct k_sigaction action[64];
};
#pragma clang attribute pop

enum { SIGCHLD = 17, SIG_IGN = 1, SA_NOCLDWAIT = 2 };

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} unwaited_exits SEC(".maps");

SEC("tp_btf/sched_process_fork")
int follow_fork(const __u64 *arguments)
{
	struct task_struct *child = (void *)arguments[1];
	__u32 child_tgid = child->tgid;

	if (child_tgid == current_tgid())
		return 0;

	__u64 parent = current_owner();
	__u8 *flag = followed_flag(child_tgid);

	// The flag is written either way, since process ids are reused.
	if (flag)
		*flag = parent == OWNER_MITAX || parent == OWNER_COMMAND;
	return 0;
}

// Counts the exits whose time goes to no parent, because the kernel reaps the child itself. Mirrors
// do_notify_parent().
SEC("tp_btf/sched_process_exit")
int follow_exit(const __u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	struct sighand_struct *parents = task->real_parent->sighand;
	__u64 handler = (__u64)parents->action[SIGCHLD - 1].sa.sa_handler;
	__u64 flags = parents->action[SIGCHLD - 1].sa.sa_flags;
	__u32 only = 0;
	__u64 *exits = bpf_map_lookup_elem(&unwaited_exits, &only);

	if (exits && current_owner() == OWNER_COMMAND && (handler == SIG_IGN || flags & SA_NOCLDWAIT))
		__sync_fetch_and_add(exits, 1);
	return 0;
}
