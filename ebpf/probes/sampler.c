// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Says where each tick of a perf clock landed, and for whom.
#include "owner.h"

#define X86_EFLAGS_IF 0x200

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 512 * 1024);
} samples SEC(".maps");

// Counted apart from the ring, so that samples lost to a full one are noticed.
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} ticks SEC(".maps");

SEC("perf_event")
int sampler(const struct perf_context *context)
{
	struct cpu_state *cpu = this_cpu();
	__u32 only = 0;
	__u64 *count = bpf_map_lookup_elem(&ticks, &only);

	if (!cpu || !count)
		return 0;
	++*count;

	struct sample sample = {
		.time_ns = bpf_ktime_get_ns(),
		.address = context->ip,
		.owner = current_owner(),
		.period = *(const volatile __u64 *)&context->sample_period,
		.flags = cpu->cursor.window ? SAMPLE_IN_WINDOW : 0,
	};

#if defined(__TARGET_ARCH_x86_64)
	// SYSRET leaves its target in RCX, so this tick waited for a syscall's exit code to end.
	if (context->cx == sample.address && is_user_address(sample.address))
		sample.flags |= SAMPLE_AFTER_SYSCALL;
	if (!(context->flags & X86_EFLAGS_IF))
		sample.flags |= SAMPLE_INTERRUPTS_OFF;
#endif
	bpf_ringbuf_output(&samples, &sample, sizeof(sample), BPF_RB_NO_WAKEUP);
	return 0;
}
