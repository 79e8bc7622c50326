#pragma once

#include <time.h>

#include "workload.h"

#define NS_PER_SECOND INT64_C(1000000000)

static inline int64_t monotonic_ns(void)
{
	struct timespec now;

	must(clock_gettime(CLOCK_MONOTONIC, &now), "read the clock");
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

static inline int64_t thread_cpu_ns(void)
{
	struct timespec used;

	must(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used), "read the CPU time");
	return used.tv_sec * NS_PER_SECOND + used.tv_nsec;
}

static inline struct timespec to_timespec(int64_t ns)
{
	return (struct timespec){ .tv_sec = ns / NS_PER_SECOND, .tv_nsec = ns % NS_PER_SECOND };
}

/* Loops are timed by signals, since reading the clock can itself be a syscall. */
void call_every(int64_t period_ns, int signal_number, void (*handler)(int));
