/* Kinds of program that the kernel's accounts or its saved registers describe badly. */
#include "awkward.h"

#include <err.h>
#include <linux/io_uring.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CHILDREN 5
#define CALLS 100000
#define GETPID_32 20

/* Its children use half a second of CPU time, which reaches no parent's account. */
static int leave_children_to_the_kernel(void)
{
	signal(SIGCHLD, SIG_IGN);
	for (int child = 0; child < CHILDREN; child++) {
		if (fork() == 0) {
			while (clock() < CLOCKS_PER_SEC / 10)
				;
			_exit(0);
		}
		wait(NULL);
	}
	return 0;
}

/* In the 64-bit table, this number is that of writev. */
static int call_as_32_bit_code(void)
{
#ifdef __x86_64__
	for (int call = 0; call < CALLS; call++) {
		long number = GETPID_32;

		__asm__ volatile("int $0x80" : "+a"(number) : : "r8", "r9", "r10", "r11", "memory");
	}
#endif
	return 0;
}

/* The kernel's polling thread does all of the work, while its creator sleeps. */
static int poll_with_io_uring(void)
{
	struct io_uring_params parameters = { .flags = IORING_SETUP_SQPOLL, .sq_thread_idle = 1000 };
	int ring = syscall(SYS_io_uring_setup, 1, &parameters);

	/* The thread starts by going to sleep, and misses a wake-up that comes before that. */
	for (int round = 0; round < 10; round++) {
		if (syscall(SYS_io_uring_enter, ring, 0, 0, IORING_ENTER_SQ_WAKEUP, NULL, 0) < 0)
			err(1, "cannot wake io_uring's polling thread");
		usleep(30000);
	}
	return 0;
}

__attribute__((noinline)) static void *outlive_main(void *unused)
{
	(void)unused;
	for (int call = 0; call < CALLS; call++)
		getppid();
	/* The recorder reads a process's mappings only while it lives. */
	usleep(300000);
	exit(0);
}

static int end_the_main_thread_first(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, outlive_main, NULL))
		errx(1, "cannot start a thread");
	pthread_exit(NULL);
}

int run_awkward(const char *name)
{
	if (strcmp(name, "unwaited") == 0)
		return leave_children_to_the_kernel();
	if (strcmp(name, "compat") == 0)
		return call_as_32_bit_code();
	if (strcmp(name, "io-uring") == 0)
		return poll_with_io_uring();
	if (strcmp(name, "main-ends") == 0)
		return end_the_main_thread_first();
	return 2;
}
