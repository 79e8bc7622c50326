#include <errno.h>
#include <inttypes.h>
#include <linux/bpf.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "meter.h"

static int count_objects(enum bpf_cmd next_id)
{
	union bpf_attr cursor = { .start_id = 0 };
	int count = 0;

	for (; syscall(SYS_bpf, next_id, &cursor, sizeof(cursor)) == 0; count++) {
		cursor.start_id = cursor.next_id;
		cursor.next_id = 0;
	}
	if (errno != ENOENT)
		err(1, "cannot list BPF objects");
	return count;
}

void meter_kernel(void)
{
	int64_t kib = read_field("/proc/meminfo", "SUnreclaim: %ld") +
		      read_field("/proc/meminfo", "VmallocUsed: %ld") +
		      read_field("/proc/meminfo", "Percpu: %ld");

	printf("{\"programs\": %d, \"maps\": %d, \"links\": %d, \"memory_kib\": %" PRId64 "}\n",
	       count_objects(BPF_PROG_GET_NEXT_ID), count_objects(BPF_MAP_GET_NEXT_ID),
	       count_objects(BPF_LINK_GET_NEXT_ID), kib);
}
