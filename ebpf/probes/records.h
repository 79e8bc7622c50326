// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What user space reads. The build script defines the constants from src/records.rs, and checks
// every field here against it.
#pragma once
#include "kernel.h"

struct histogram {
	__u64 counts[BUCKETS];
	__u64 sum_ns;
};

struct tally {
	__u64 owner;
	__u64 cpu_ns;
	// What the scheduler charged beyond that, for the slices that were seen whole.
	__s64 surcharge_ns;
	__u64 ssbd_ns;
	__u64 ibpb_ns;
	__u64 counts[COUNTERS];
};

struct report {
	// These three only grow: a reset could race with the increment that it interrupts.
	__u64 counts[COUNTERS];
	struct histogram syscalls[SYSCALL_CLASSES];
	struct histogram switches[SWITCH_KINDS];
	// The rest is of the last window.
	__u64 opened_ns;
	__u64 closed_ns;
	__u64 speed_check_ns;
	__u64 flushes[FLUSH_REASONS];
	struct tally tallies[TALLIES];
};

struct cursor {
	__u64 charged[COUNTERS];
	__u64 running_since_ns;
	// The scheduler's account of the task at that time. Zero if it is not known.
	__u64 account_ns;
	__u64 syscall_entered_ns;
	__u64 expired_deadline_ns;
	__u64 loaded_mm;
	__u32 window;
	__u32 timing;
	__u32 syscall_class;
	__u32 resumed_by;
	__u32 opt_ins;
	__u32 last_user_opt_ins;
};

struct cpu_state {
	struct cursor cursor;
	struct report report;
};

struct sample {
	__u64 time_ns;
	__u64 address;
	__u64 owner;
	__u32 period;
	__u8 flags;
	// What the task is in the kernel for.
	__u8 call;
	// How far before the address a register points, as one does after an indirect branch.
	__u16 since_target;
	// What ends at the address in the kernel, or surrounds it in user code.
	__u8 code[CODE_BYTES];
	// The low halves of the ids of its cgroup's ancestors, from the top down, or zero.
	__u32 ancestors[ANCESTORS];
	__u32 pid;
	// Negative outside of one, or where the task cannot be read.
	__s32 syscall;
	__u8 process[NAME_BYTES];
};

// It follows each sample if it is asked for. The innermost frame is first, and zeros end each.
struct stacks {
	__u64 kernel[STACK_FRAMES];
	__u64 user[STACK_FRAMES];
	// A syscall's wrapper has no frame, so the walk skips its caller. This may be that caller.
	__u64 wrappers_caller;
};

#include "layout_checks.h"
