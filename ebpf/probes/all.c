// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The probes are one object, so that they share their maps. Each program loads or fails by itself.
#include "context_switch.c"
#include "follow.c"
#include "page_fault.c"
#include "sampler.c"
#include "syscall.c"
#include "timing.c"
#include "tlb_flush.c"
#include "window.c"

char LICENSE[] SEC("license") = "Dual MIT/GPL";
