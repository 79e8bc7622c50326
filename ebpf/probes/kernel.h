// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Declares the few kernel types that the probes use, so that they build without its headers.
#pragma once

typedef unsigned char __u8;
typedef unsigned short __u16;
typedef unsigned int __u32;
typedef unsigned long long __u64;
typedef short __s16;
typedef int __s32;
typedef long long __s64;
typedef __u16 __be16;
typedef __u32 __be32;
typedef __u32 __wsum;

#include <bpf/bpf_helpers.h>

#include <bpf/bpf_core_read.h>

enum { BPF_MAP_TYPE_HASH = 1, BPF_MAP_TYPE_ARRAY = 2, BPF_MAP_TYPE_PERCPU_ARRAY = 6 };
enum { BPF_MAP_TYPE_RINGBUF = 27 };
enum { BPF_NOEXIST = 1, BPF_RB_NO_WAKEUP = 1, BPF_F_USER_STACK = 1 << 8 };

typedef struct {
	int counter;
} atomic_t;

struct mm_struct {
	atomic_t mm_users;
} __attribute__((preserve_access_index));

struct sched_entity {
	__u64 sum_exec_runtime;
} __attribute__((preserve_access_index));

struct thread_info {
	__u32 status;
} __attribute__((preserve_access_index));

struct task_struct {
	struct thread_info thread_info;
	unsigned int __state;
	void *stack;
	unsigned int flags;
	struct sched_entity se;
	int pid;
	int tgid;
	struct mm_struct *mm;
	struct mm_struct *active_mm;
	unsigned long atomic_flags;
	struct files_struct *files;
	struct task_struct *group_leader;
	struct task_struct *real_parent;
	struct sighand_struct *sighand;
	char comm[NAME_BYTES];
} __attribute__((preserve_access_index));

// The field had this name before Linux 5.14.
struct task_struct___old {
	long state;
} __attribute__((preserve_access_index));

static __always_inline int is_runnable(const struct task_struct *task)
{
	if (bpf_core_field_exists(task->__state))
		return task->__state == 0;
	return ((const struct task_struct___old *)task)->state == 0;
}

#define PF_VCPU 0x00000001
#define PF_KTHREAD 0x00200000

// A task's registers as it entered the kernel. The syscall's number is negative for other entries.
struct pt_regs {
#if defined(__TARGET_ARCH_x86_64)
	unsigned long orig_ax;
	unsigned long di;
	unsigned long ip;
	unsigned long sp;
#define SYSCALL_NUMBER orig_ax
#define FIRST_ARGUMENT di
#define RETURN_ADDRESS ip
#else
	int syscallno;
	__u64 orig_x0;
	__u64 pc;
	__u64 pstate;
	__u64 regs[31];
#define SYSCALL_NUMBER syscallno
#define FIRST_ARGUMENT orig_x0
#define RETURN_ADDRESS pc
#endif
} __attribute__((preserve_access_index));

// A 32-bit syscall has its number from another table. `read` gives a field of a kernel's struct.
#if defined(__TARGET_ARCH_x86_64)
#define TS_COMPAT 0x2
#define IN_32_BIT_SYSCALL(read, task, registers) (read(task, thread_info.status) & TS_COMPAT)
#else
#define PSR_MODE32_BIT 0x10
#define IN_32_BIT_SYSCALL(read, task, registers) (read(registers, pstate) & PSR_MODE32_BIT)
#endif
#define READ_DIRECTLY(pointer, field) ((pointer)->field)

// PFA_SPEC_* in atomic_flags, each with its FORCE twin. The TIF_ bits move between releases.
#define OPTED_IN_SSBD (3 << 3)
#define OPTED_IN_IBPB (3 << 5)

// The registers as struct bpf_perf_event_data and struct pt_regs begin with them, which is ABI.
struct perf_context {
#if defined(__TARGET_ARCH_x86_64)
	__u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di, orig_ax;
	__u64 ip, cs, flags, sp, ss;
#elif defined(__TARGET_ARCH_aarch64)
	__u64 regs[31], sp, ip, pstate;
#else
#error "mitax supports x86-64 and arm64"
#endif
};

// Tests for a 32-bit syscall without reading the task. It misses `int 0x80` from 64-bit code.
static __always_inline int is_32_bit(const struct perf_context *user_registers)
{
#if defined(__TARGET_ARCH_x86_64)
	enum { USER32_CS = 0x23 };

	return *(const volatile __u16 *)&user_registers->cs == USER32_CS;
#else
	return user_registers->pstate & PSR_MODE32_BIT;
#endif
}

static __always_inline int is_user_address(__u64 address)
{
	return (__s64)address >= 0;
}
