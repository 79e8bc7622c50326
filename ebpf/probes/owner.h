// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Whose time and events these are: a cgroup's, or those of the command being recorded.
#pragma once
#include "state.h"

const volatile __u32 follow_command = 0;
// As the kernel numbers it, which differs from getpid() in a PID namespace.
__u32 own_tgid = 0;

// A byte for each process id. Only a recording gives it a size.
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

static __always_inline __u64 current_owner(void)
{
	__u32 tgid = current_tgid();

	if (tgid == 0)
		return OWNER_IDLE;
	if (tgid == own_tgid)
		return OWNER_MITAX;
	if (!follow_command)
		return bpf_get_current_cgroup_id();

	__u8 *flag = followed_flag(tgid);

	return flag && *flag ? OWNER_COMMAND : OWNER_UNKNOWN;
}

// The last tally takes whoever finds no free one.
static __always_inline struct tally *tally_of(struct report *report, __u64 owner)
{
	__u64 hash = owner * 0x9e3779b97f4a7c15ULL >> 32;

#pragma unroll
	for (__u64 step = 0; step < 8; step++) {
		struct tally *tally = &report->tallies[(hash + step) & (TALLIES - 2)];

		if (tally->owner == owner || tally->owner == 0) {
			tally->owner = owner;
			return tally;
		}
	}
	report->tallies[TALLIES - 1].owner = OWNER_UNKNOWN;
	return &report->tallies[TALLIES - 1];
}

// Moves what has happened since the last call to the owner's tally. No task switch can cut in.
static __always_inline struct tally *charge(struct cpu_state *cpu, __u64 owner, __u32 opt_ins,
					    __u64 now)
{
	struct tally *tally = tally_of(&cpu->report, owner);
	__u64 ran_ns = now - cpu->cursor.running_since_ns;

	cpu->cursor.running_since_ns = now;
	tally->cpu_ns += ran_ns;
	if (opt_ins & OPTED_IN_SSBD)
		tally->ssbd_ns += ran_ns;
	if (opt_ins & OPTED_IN_IBPB)
		tally->ibpb_ns += ran_ns;
#pragma unroll
	for (int counter = 0; counter < COUNTERS; counter++) {
		__u64 count = cpu->report.counts[counter];

		tally->counts[counter] += count - cpu->cursor.charged[counter];
		cpu->cursor.charged[counter] = count;
	}
	return tally;
}
