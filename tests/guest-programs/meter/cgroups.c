/* Gives a monitor many cgroups to see, far more cheaply than a shell could. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "meter.h"

/* The load is the same, however many cgroups share it. */
#define MICROSECONDS_PER_SYSCALL 20

static void move_to(const char *cgroup)
{
	char path[64];

	snprintf(path, sizeof(path), "%s/cgroup.procs", cgroup);

	int members = must(open(path, O_WRONLY), "open a cgroup");
	must(write(members, "0", 1), "join a cgroup");
	close(members);
}

void visit_cgroups(int64_t count, int64_t period_us, int remove)
{
	int64_t start_ns = monotonic_ns();

	for (int64_t i = 0; i < count; i++) {
		char name[32];

		snprintf(name, sizeof(name), "job-%" PRId64, i);
		if (mkdir(name, 0755) < 0 && errno != EEXIST)
			err(1, "cannot create the cgroup %s", name);
		move_to(name);
		for (int64_t call = 0; call < period_us / MICROSECONDS_PER_SYSCALL; call++)
			getpid();
		sleep_until(start_ns + (i + 1) * period_us * 1000);
		if (remove) {
			move_to(".");
			must(rmdir(name), "remove a cgroup");
		}
	}
}
