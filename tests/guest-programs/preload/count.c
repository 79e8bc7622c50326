/*
 * With LD_PRELOAD, this makes a real server keep a running total of its syscalls in the file that
 * SYSCALL_TOTAL names. A tracer would slow each call, and so change how many a request takes.
 *
 * It wraps the C library's functions that Redis, PostgreSQL and their benchmarks call under load.
 * Each of them makes exactly one syscall.
 */
#include <dlfcn.h>
#include <stdlib.h>

#include "../workloads/total.h"

static _Atomic int64_t *total;

static __attribute__((constructor)) void open_total(void)
{
	const char *path = getenv("SYSCALL_TOTAL");

	if (!path)
		errx(2, "SYSCALL_TOTAL must name a file");
	total = map_total(path);
}

/* A syscall has at most six arguments, all in registers, so one signature forwards any of them. */
typedef long forwarder(long, long, long, long, long, long);

#define COUNT(name)                                                                 \
	forwarder counted_##name __asm__(#name);                                    \
	long counted_##name(long a, long b, long c, long d, long e, long f)         \
	{                                                                           \
		static forwarder *real;                                             \
                                                                                    \
		if (!real)                                                          \
			real = (forwarder *)dlsym(RTLD_NEXT, #name);                \
		if (total)                                                          \
			atomic_fetch_add_explicit(total, 1, memory_order_relaxed);  \
		return real(a, b, c, d, e, f);                                      \
	}

COUNT(read)
COUNT(write)
COUNT(writev)
COUNT(recv)
COUNT(send)
COUNT(pread)
COUNT(pwrite)
COUNT(lseek)
COUNT(poll)
COUNT(ppoll)
COUNT(epoll_ctl)
COUNT(epoll_wait)
COUNT(getpid)
