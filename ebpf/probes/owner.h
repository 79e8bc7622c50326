// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Finds the owner of the current task's time and events: its cgroup, or the recorded command.
#pragma once
#include "records.h"

const volatile __u32 follow_command = 0;
// These are the kernel's numbers, which differ from getpid() in a PID namespace.
__u32 own_tgid = 0;
__u32 helper_tgid = 0;

// This map has a byte for each process id. Only a recording gives it a size.
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} followed SEC(".maps");

static __always_inline __u8 *followed_flag(__u32 tgid)
{
	__u32 word = tgid / 8;
	__u8 *flags = bpf_map_lookup_elem(&followed, &word);

	return flags ? flags + tgid % 8 : NULL;
}

static __always_inline __u32 current_tgid(void)
{
	return bpf_get_current_pid_tgid() >> 32;
}

static __always_inline int is_mitax(__u32 tgid)
{
	return tgid == own_tgid || tgid == helper_tgid;
}

// Returns the owner of the current task, whose `tgid` the caller has already read.
static __always_inline __u64 owner_of(__u32 tgid)
{
	if (tgid == 0)
		return OWNER_IDLE;
	if (is_mitax(tgid))
		return OWNER_MITAX;
	if (!follow_command)
		return bpf_get_current_cgroup_id();

	__u8 *flag = followed_flag(tgid);

	return flag && *flag ? OWNER_COMMAND : OWNER_UNKNOWN;
}

static __always_inline __u64 current_owner(void)
{
	return owner_of(current_tgid());
}

// Tracing programs got the helper for ancestors in the same release as bpf_task_pt_regs().
enum bpf_func_id { BPF_FUNC_task_pt_regs };
#define KERNEL_GIVES_ANCESTORS bpf_core_enum_value_exists(enum bpf_func_id, BPF_FUNC_task_pt_regs)

static __always_inline void read_ancestors(__u32 ancestors[ANCESTORS])
{
	if (follow_command)
		return;
#pragma unroll
	for (int level = 1; level <= ANCESTORS; level++)
		ancestors[level - 1] = bpf_get_current_ancestor_cgroup_id(level);
}
