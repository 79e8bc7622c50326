// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Says where each tick of a perf clock landed, and for whom.
#include "owner.h"

#define X86_EFLAGS_IF 0x200
#define CALL_RELATIVE 0xe8
#define CALL_REGISTER 0xd0ff
#define CALL_REGISTER_MASK 0xf8ff
#define KERNEL_TEXT 0xffffffff80000000ULL
#define MODULE_TEXT 0xffffffffc0000000ULL
#define CORE_REACH (32 << 20)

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

#if defined(__TARGET_ARCH_x86_64)
// An indirect branch leaves its target in a register.
static __always_inline int is_branch_target(const volatile struct perf_context *at)
{
	__u64 ip = at->ip;

	return at->ax == ip || at->bx == ip || at->cx == ip || at->dx == ip || at->si == ip ||
	       at->di == ip || at->bp == ip || at->r8 == ip || at->r9 == ip || at->r10 == ip ||
	       at->r11 == ip || at->r12 == ip || at->r13 == ip || at->r14 == ip || at->r15 == ip;
}

static __always_inline int follows_call(__u64 address)
{
	struct {
		__u8 opcode;
		__s32 distance;
	} __attribute__((packed)) call;

	if (bpf_probe_read_kernel(&call, sizeof(call), (void *)(address - sizeof(call))))
		return 0;
	if (((__u32)call.distance >> 16 & CALL_REGISTER_MASK) == CALL_REGISTER)
		return 1;
	// The opcode is also a common operand, but then what follows it is seldom a likely distance.
	__u64 target = address + call.distance;

	return call.opcode == CALL_RELATIVE && target >= KERNEL_TEXT &&
	       (address >= MODULE_TEXT || (__u32)(call.distance + CORE_REACH) < 2 * CORE_REACH);
}

static __always_inline __u32 clues(const struct perf_context *context, __u64 address, int reads_code)
{
	// SYSRET leaves its target in RCX, so such a tick waited for a syscall's exit code to end.
	if (is_user_address(address))
		return context->cx == address ? SAMPLE_AFTER_SYSCALL : 0;

	__u32 flags = context->flags & X86_EFLAGS_IF ? 0 : SAMPLE_INTERRUPTS_OFF;

	if (is_branch_target(context))
		return flags | SAMPLE_AFTER_INDIRECT_BRANCH;
	return reads_code && follows_call(address) ? flags | SAMPLE_AFTER_RETURN : flags;
}
#else
#define clues(context, address, reads_code) ((void)(reads_code), 0)
#endif

static __always_inline int take_sample(const struct perf_context *context, int reads_code)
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

	sample.flags |= clues(context, sample.address, reads_code);
	bpf_ringbuf_output(&samples, &sample, sizeof(sample), BPF_RB_NO_WAKEUP);
	return 0;
}

SEC("perf_event")
int sampler(const struct perf_context *context)
{
	return take_sample(context, 1);
}

// Lockdown can forbid reading the kernel's code.
SEC("perf_event")
int sampler_plain(const struct perf_context *context)
{
	return take_sample(context, 0);
}
