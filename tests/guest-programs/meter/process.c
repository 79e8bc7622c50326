#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "meter.h"

int64_t read_field(const char *path, const char *format)
{
	FILE *file = fopen(path, "r");
	char line[1024];
	long value = 0;

	while (file && fgets(line, sizeof(line), file) && sscanf(line, format, &value) != 1)
		;
	if (file)
		fclose(file);
	return value;
}

/* A child that has just ended counts as 0. */
static int64_t own_cpu_ns(pid_t pid)
{
	struct timespec used;
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
		return 0;
	return used.tv_sec * NS_PER_SECOND + used.tv_nsec;
}

/* The daemon does some of its work in children, so those that run and those it reaped count too. */
static int64_t cpu_ns(pid_t pid)
{
#define TO_PARENT "%*d (%*[^)]) %*c "
#define TO_CHILD_TIMES TO_PARENT "%*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s "
	int64_t reaped_ticks = read_field("stat", TO_CHILD_TIMES "%ld") +
			       read_field("stat", TO_CHILD_TIMES "%*s %ld");
	int64_t total_ns = own_cpu_ns(pid) + reaped_ticks * NS_PER_SECOND / sysconf(_SC_CLK_TCK);
	DIR *processes = opendir("/proc");

	if (!processes)
		err(1, "cannot list the processes");
	for (struct dirent *entry; (entry = readdir(processes));) {
		pid_t other = atoi(entry->d_name);
		char path[32];

		snprintf(path, sizeof(path), "/proc/%d/stat", other);
		if (other && read_field(path, TO_PARENT "%ld") == pid)
			total_ns += own_cpu_ns(other);
	}
	closedir(processes);
	return total_ns;
}

void meter_process(pid_t pid)
{
	int64_t descriptors = 0, map_bytes = 0;
	char path[300];

	snprintf(path, sizeof(path), "/proc/%d", pid);
	must(chdir(path), "find the process");

	DIR *directory = opendir("fdinfo");
	/* Several descriptors can name one map. */
	static char seen[1 << 16];

	if (!directory)
		err(1, "cannot list the process's descriptors");
	for (struct dirent *entry; (entry = readdir(directory));) {
		if (entry->d_name[0] == '.')
			continue;
		descriptors++;
		snprintf(path, sizeof(path), "fdinfo/%s", entry->d_name);

		int64_t map = read_field(path, "map_id: %ld");
		if (map && !seen[map % sizeof(seen)]++)
			map_bytes += read_field(path, "memlock: %ld");
	}
	closedir(directory);

	printf("{\"clock_ns\": %" PRId64 ", \"cpu_ns\": %" PRId64 ", \"resident_kib\": %" PRId64
	       ", \"peak_kib\": %" PRId64 ", \"map_bytes\": %" PRId64 ", \"descriptors\": %" PRId64
	       "}\n",
	       monotonic_ns(), cpu_ns(pid), read_field("status", "VmRSS: %ld"),
	       read_field("status", "VmHWM: %ld"), map_bytes, descriptors);
}
