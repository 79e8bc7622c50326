#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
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

/* Its reaped children are included: calibration runs in one. */
static int64_t cpu_ns(pid_t pid)
{
#define TO_CHILD_TIMES "%*d (%*[^)]) %*c %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s "
	int64_t child_ticks = read_field("stat", TO_CHILD_TIMES "%ld") +
			      read_field("stat", TO_CHILD_TIMES "%*s %ld");
	struct timespec own;
	clockid_t clock;

	errno = clock_getcpuclockid(pid, &clock);
	must(-errno, "find the process's clock");
	must(clock_gettime(clock, &own), "read the process's clock");
	return own.tv_sec * NS_PER_SECOND + own.tv_nsec +
	       child_ticks * NS_PER_SECOND / sysconf(_SC_CLK_TCK);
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
