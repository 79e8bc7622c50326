// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Moves a CPU's counts to the tally of the owner that ran. User space empties the tallies.
#pragma once
#include "counters.h"
#include "owner.h"

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_TALLIES);
	__type(key, __u64);
	__type(value, struct tally);
} tallies SEC(".maps");

// A tally is too large to build on the stack beside a program's other variables.
struct tally empty_tally = {};

// When the map is full, the tally of OWNER_UNKNOWN takes the rest. User space keeps it in place.
static __always_inline struct tally *tally_of(__u64 owner, int has_ancestors)
{
	struct tally *tally = bpf_map_lookup_elem(&tallies, &owner);

	if (tally)
		return tally;
	bpf_map_update_elem(&tallies, &owner, &empty_tally, BPF_NOEXIST);
	tally = bpf_map_lookup_elem(&tallies, &owner);
	if (tally && has_ancestors)
		read_ancestors(tally->ancestors);
	owner = OWNER_UNKNOWN;
	return tally ?: bpf_map_lookup_elem(&tallies, &owner);
}

// Adds the counts and the time since the last call to the owner's tally. `charged_ns` is the
// scheduler's charge for that time, or zero if it is unknown. No task switch can cut in.
static __always_inline void add_to_tally(struct cpu_state *cpu, __u64 owner, __u32 opt_ins,
					 __u64 charged_ns, int has_ancestors)
{
	__u64 now = bpf_ktime_get_ns(), run_ns = now - cpu->running_since_ns;

	cpu->running_since_ns = now;
	if (owner == OWNER_IDLE)
		return;

	struct tally *tally = tally_of(owner, has_ancestors);

	if (!tally)
		return;
	charged_ns = charged_ns ?: run_ns;
	__sync_fetch_and_add(&tally->run_ns, run_ns);
	__sync_fetch_and_add(&tally->charged_ns, charged_ns);
	if (opt_ins & OPTED_IN_SSBD)
		__sync_fetch_and_add(&tally->ssbd_ns, charged_ns);
	if (opt_ins & OPTED_IN_IBPB)
		__sync_fetch_and_add(&tally->ibpb_ns, charged_ns);
#pragma unroll
	for (int counter = 0; counter < COUNTERS; counter++) {
		__u32 total = cpu->counts[counter], more = total - cpu->tallied[counter];

		if (more) {
			cpu->tallied[counter] = total;
			__sync_fetch_and_add(&tally->counts[counter], more);
		}
	}
}
