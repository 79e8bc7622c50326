// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Declares the records that user space reads. The build script defines the constants from
// src/records.rs, and checks every field here against it.
#pragma once
#include "kernel.h"

// One syscall, and the switch that woke it if `resumed_by` is set.
struct timing {
	__u64 owner;
	__u32 syscall_ns;
	__u32 switch_ns;
	__u32 syscall_class;
	__u32 resumed_by;
};

struct timer {
	__u64 entered_ns;
	__u64 switched_ns;
	// The shortest of mitax's own syscalls, which is nearly all the probes' time.
	__u64 empty_syscall_ns;
	__u64 exits;
	// The round's number is zero once the round is over.
	__u32 round;
	__u16 syscall_class;
	// One more than the kind of switch that woke the running syscall, or zero.
	__u16 resumed_by;
};

struct tally {
	__u64 run_ns;
	// The scheduler charges a task that wakes an idle CPU from its wake-up on, and some kernels
	// leave out interrupts and stolen time.
	__u64 charged_ns;
	__u64 ssbd_ns;
	__u64 ibpb_ns;
	__u64 counts[COUNTERS];
	__u32 ancestors[ANCESTORS];
};

struct allowance {
	// The probes add this much to a switch, and to any other event.
	__u64 switch_ns;
	__u64 event_ns;
	// The probes may take this share of the time, in fixed point with REFILL_BITS bits.
	__u64 refill;
	__u64 max_credit_ns;
	__u64 loan_ns;
};

struct edge {
	// Whether the CPU counts from here on.
	__u64 opens;
	// The credit of a CPU that was not counting.
	__u64 first_credit_ns;
	struct allowance allowance;
};

struct sample {
	__u64 time_ns;
	__u64 address;
	__u64 owner;
	__u32 cpu;
	__u8 flags;
	// The kind of call that the task is in the kernel for.
	__u8 call;
	// The least distance from a register's value to the address, which shows a branch's target.
	__u16 since_target;
	// The bytes that end at the address in the kernel, or surround it in user code.
	__u8 code[CODE_BYTES];
	// The low halves of the ids of its cgroup's ancestors, from the top down, or zero.
	__u32 ancestors[ANCESTORS];
	__u32 pid;
	// The syscall's number is negative outside of one, or where the task cannot be read.
	__s32 syscall;
	__u8 process[NAME_BYTES];
};

// This follows each sample if stacks are asked for. The innermost frame is first, and zeros end
// each.
struct stacks {
	__u64 kernel[STACK_FRAMES];
	__u64 user[STACK_FRAMES];
	// A syscall's wrapper has no frame, so the walk skips its caller. This may be that caller.
	__u64 wrappers_caller;
};

#include "layout_checks.h"
