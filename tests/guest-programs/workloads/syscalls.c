/* Workloads that enter the kernel and come straight back. */
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "workload.h"

static int zero_device;
static pid_t own_pid;

static void null_syscall(struct tally *tally)
{
	getpid();
	tally->syscalls++;
}

static void open_zero_device(void)
{
	zero_device = must(open("/dev/zero", O_RDONLY), "open /dev/zero");
}

static void small_read(struct tally *tally)
{
	char buffer[64];

	must(read(zero_device, buffer, sizeof(buffer)), "read /dev/zero");
	tally->syscalls++;
}

static void stat_path(struct tally *tally)
{
	struct stat status;

	must(stat("/usr/bin/../../bin/sh", &status), "stat /bin/sh");
	tally->syscalls++;
}

static void small_file(struct tally *tally)
{
	static const char text[2000];
	int file = must(open("/tmp/small-file", O_WRONLY | O_CREAT, 0600), "create a file");

	must(write(file, text, sizeof(text)), "write a file");
	close(file);
	must(unlink("/tmp/small-file"), "remove a file");
	tally->syscalls += 4;
}

static void read_clock(struct tally *tally)
{
	struct timespec now;

	must(syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now), "read the clock");
	tally->syscalls++;
}

static void do_nothing(int signal_number)
{
	(void)signal_number;
}

static void handle_signal(void)
{
	struct sigaction action = { .sa_handler = do_nothing };

	must(sigaction(SIGUSR1, &action, NULL), "handle SIGUSR1");
	own_pid = getpid();
}

static void signal_self(struct tally *tally)
{
	must(kill(own_pid, SIGUSR1), "send SIGUSR1");
	/* The handler returns through rt_sigreturn. */
	tally->syscalls += 2;
}

const struct workload getpid_workload = { "getpid", "a null syscall", NULL, null_syscall };
const struct workload read_workload = { "read", "read 64 bytes", open_zero_device, small_read };
const struct workload stat_workload = { "stat", "look up a path", NULL, stat_path };
const struct workload files_workload = { "files", "write a small file, and remove it", NULL,
					 small_file };
const struct workload clock_workload = { "clock", "read the clock by a syscall", NULL, read_clock };
const struct workload signal_workload = { "signal", "send and handle a signal", handle_signal,
					  signal_self };
