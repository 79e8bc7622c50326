/* Creating processes and threads. */
#include "tasks.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

int run_command(char **command)
{
	pid_t child = must(fork(), "fork");
	int status;

	if (child == 0) {
		execvp(command[0], command);
		warn("cannot run %s", command[0]);
		_exit(127);
	}
	must(waitpid(child, &status, 0), "wait for the command");
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static void fork_exec(struct tally *tally)
{
	if (run_command((char *[]){ "/proc/self/exe", "exit", NULL }) != 0)
		errx(1, "the child failed");
	*tally = (struct tally){ UNKNOWN, UNKNOWN, UNKNOWN };
}

const struct workload fork_exec_workload = { "fork-exec", "start a program and wait for it", NULL,
					     fork_exec };

static _Noreturn void *sleep_forever(void *unused)
{
	(void)unused;
	for (;;)
		pause();
}

void hold_idle_threads(int64_t count)
{
	pthread_attr_t small;
	pthread_t thread;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN);
	/* Guard pages would use up the kernel's limit on mappings. */
	pthread_attr_setguardsize(&small, 0);
	for (int64_t i = 0; i < count; i++) {
		errno = pthread_create(&thread, &small, sleep_forever, NULL);
		must(-errno, "start a thread (the kernel allows about 7 for each MiB of memory)");
	}
	puts("ready");
	fflush(stdout);
	sleep_forever(NULL);
}
