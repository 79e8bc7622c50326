// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Says where each tick of a perf clock landed, and for whom.
#include "counters.h"
#include "descriptor.h"
#include "owner.h"

#define GENERAL_REGISTERS 15
// A task's registers are at the top of its kernel stack.
#define USUAL_STACK_BYTES 16384

// This is set only where microcode slows some of user code's instructions.
const volatile __u32 reads_user_code = 0;
const volatile __u32 reads_stacks = 0;
// This is set by the accuracy check that samples User-mode Linux.
const volatile __u32 user_code_is_kernel = 0;

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	// The loader sets the real size.
	__uint(max_entries, 64 * 1024);
} samples SEC(".maps");

// Ticks are counted apart from the ring buffer, so that samples lost to a full one are noticed.
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} ticks SEC(".maps");

#if defined(__TARGET_ARCH_x86_64)
static __always_inline void add_hints(struct sample *sample, const volatile struct perf_context *at,
				      int reads_code)
{
	void *before = (void *)(sample->address - CODE_BYTES);

	if (user_code_is_kernel) {
		bpf_probe_read_user(sample->code, CODE_BYTES, before);
	} else if (is_user_address(sample->address)) {
		// SYSRET leaves its target in RCX, so this tick waited for a syscall's exit code to end.
		if (at->cx == sample->address)
			sample->flags |= SAMPLE_AFTER_SYSCALL;
		else if (reads_user_code)
			bpf_probe_read_user(sample->code, CODE_BYTES, before + USER_CODE_AHEAD);
		return;
	} else if (reads_code) {
		bpf_probe_read_kernel(sample->code, CODE_BYTES, before);
	}

	__u64 nearest = sample->since_target;

#pragma unroll
	for (int index = 0; index < GENERAL_REGISTERS; index++) {
		__u64 distance = sample->address - (&at->r15)[index];

		if (distance < nearest)
			nearest = distance;
	}
	sample->since_target = nearest;
}
#else
#define add_hints(sample, at, reads_code) ((void)(reads_code))
#endif

enum task_access { NO_TASK, BY_HELPER, BY_STACK };

struct entry {
	__u32 task_flags;
	int syscall_number;
	__u32 first_argument;
	struct pt_regs *registers;
	int is_32_bit;
};

// Returns whether the task came from user mode. The workers of io_uring and vhost never did: they
// have a copy of their creator's registers, with the return address cleared.
static __always_inline int read_entry(struct entry *entry, enum task_access access)
{
	if (access == BY_HELPER) {
		struct task_struct *task = bpf_get_current_task_btf();
		struct pt_regs *registers = (struct pt_regs *)bpf_task_pt_regs(task);

		*entry = (struct entry){ task->flags, registers->SYSCALL_NUMBER,
					 registers->FIRST_ARGUMENT, registers,
					 IN_32_BIT_SYSCALL(READ_DIRECTLY, task, registers) };
		return registers->RETURN_ADDRESS != 0;
	}

	struct task_struct *task = (struct task_struct *)bpf_get_current_task();
	struct pt_regs *registers =
		BPF_CORE_READ(task, stack) + USUAL_STACK_BYTES - bpf_core_type_size(struct pt_regs);

	*entry = (struct entry){ BPF_CORE_READ(task, flags),
				 BPF_CORE_READ(registers, SYSCALL_NUMBER),
				 BPF_CORE_READ(registers, FIRST_ARGUMENT), registers,
				 IN_32_BIT_SYSCALL(BPF_CORE_READ, task, registers) };
	// A larger stack has zeros or the kernel's own addresses there.
	return (__s64)BPF_CORE_READ(registers, RETURN_ADDRESS) > 0;
}

// Returns the task's registers if it is in a syscall.
static __always_inline struct pt_regs *add_call(struct sample *sample, int reads_memory,
						enum task_access access)
{
	struct entry entry;
	int has_registers = read_entry(&entry, access);

	if (entry.task_flags & PF_VCPU)
		sample->flags |= SAMPLE_IN_GUEST;
	if (!has_registers || entry.task_flags & PF_KTHREAD)
		return NULL;
	if (entry.is_32_bit && entry.syscall_number >= 0) {
		sample->syscall = SYSCALL_32_BIT;
		return NULL;
	}

	sample->syscall = entry.syscall_number;
	sample->call = entry.syscall_number < 0 ? CALL_EXCEPTION : call_of(entry.syscall_number);
	if (reads_memory && sample->call == CALL_READ_WRITE)
		sample->call =
			call_on((struct task_struct *)bpf_get_current_task(), entry.first_argument);
	return entry.syscall_number < 0 ? NULL : entry.registers;
}

// Adds the process's id and name. The helper gives only the thread's name, which may differ.
static __always_inline void add_process(struct sample *sample, int reads_task)
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();
	__u64 ids = bpf_get_current_pid_tgid();

	sample->pid = ids >> 32;
	if (reads_task && sample->pid != (__u32)ids)
		BPF_CORE_READ_INTO(&sample->process, task, group_leader, comm);
	else
		bpf_get_current_comm(sample->process, NAME_BYTES);
}

static __always_inline void send_with_stacks(const struct perf_context *context,
					     const struct sample *sample, struct pt_regs *in_syscall)
{
	struct {
		struct sample sample;
		struct stacks stacks;
	} *record = bpf_ringbuf_reserve(&samples, sizeof(*record), 0);

	if (!record)
		return;

	struct stacks *stacks = &record->stacks;

	record->sample = *sample;
	bpf_get_stack((void *)context, stacks->kernel, sizeof(stacks->kernel), 0);
	bpf_get_stack((void *)context, stacks->user, sizeof(stacks->user), BPF_F_USER_STACK);
	stacks->wrappers_caller = 0;
	if (in_syscall)
#if defined(__TARGET_ARCH_x86_64)
		bpf_probe_read_user(&stacks->wrappers_caller, sizeof(__u64),
				    (void *)BPF_CORE_READ(in_syscall, sp));
#else
		stacks->wrappers_caller = BPF_CORE_READ(in_syscall, regs[30]);
#endif
	bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
}

static __always_inline int take_sample(const struct perf_context *context, int reads_code,
				       enum task_access access)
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
		.cpu = bpf_get_smp_processor_id(),
		.flags = cpu->is_open ? SAMPLE_IN_WINDOW : 0,
		.since_target = CODE_BYTES + 1,
		.syscall = -1,
	};
	struct pt_regs *in_syscall = NULL;

	add_hints(&sample, context, reads_code);
	if (access != NO_TASK && !is_user_address(sample.address))
		in_syscall = add_call(&sample, reads_code, access);
	if (sample.owner != OWNER_IDLE)
		add_process(&sample, reads_code && access != NO_TASK);
	// The helper for ancestors came in the same release as bpf_task_pt_regs().
	if (access == BY_HELPER && sample.owner != OWNER_IDLE)
		read_ancestors(sample.ancestors);
	if (reads_stacks && sample.owner != OWNER_IDLE && sample.owner != OWNER_UNKNOWN)
		send_with_stacks(context, &sample, reads_code ? in_syscall : NULL);
	else
		bpf_ringbuf_output(&samples, &sample, sizeof(sample), BPF_RB_NO_WAKEUP);
	// From Linux 6.10, a tick counts towards its clock's limit only if this is not zero.
	return 1;
}

#define SAMPLER(name, reads_code, access)                             \
	SEC("perf_event") int name(const struct perf_context *context) \
	{                                                              \
		return take_sample(context, reads_code, access);       \
	}

// Lockdown can forbid reading the kernel's memory. A task takes BTF, and its helper Linux 5.15.
SAMPLER(sampler, 1, BY_HELPER)
SAMPLER(sampler_by_stack, 1, BY_STACK)
SAMPLER(sampler_no_task, 1, NO_TASK)
SAMPLER(sampler_no_code, 0, BY_HELPER)
SAMPLER(sampler_plain, 0, NO_TASK)
