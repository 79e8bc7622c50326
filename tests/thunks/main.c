/* Times the requests, or samples them with cpu-clock as mitax samples the kernel. Prints JSON. */
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../workloads/clock.h"
#include "requests.h"

#define PERIOD_NS 250000
/* A minute of samples, so that the ring is read once and never wraps. */
#define RING_PAGES 1024
#define CODE_BYTES 16

extern const char thunks_begin[], thunks_end[], __executable_start[], etext[];

struct record {
	struct perf_event_header header;
	const char *address;
};

static void print_time(int64_t requests)
{
	uint64_t sum = serve_requests(requests);
	struct timespec cpu;

	must(clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu), "read the CPU time");
	printf("{\"cpu_ns\": %" PRId64 ", \"sum\": %" PRIu64 "}\n",
	       cpu.tv_sec * NS_PER_SECOND + cpu.tv_nsec, sum);
}

static const struct perf_event_mmap_page *start_sampling(void)
{
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = PERIOD_NS,
		.sample_type = PERF_SAMPLE_IP,
	};
	int event = must(syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0), "open cpu-clock");
	void *ring = mmap(NULL, (1 + RING_PAGES) * getpagesize(), PROT_READ | PROT_WRITE,
			  MAP_SHARED, event, 0);

	if (ring == MAP_FAILED)
		err(1, "cannot map the samples");
	return ring;
}

/* What the sampler reports of a sample outside the thunks, so that mitax's rule can judge it. */
static void print_landing(const char *address)
{
	int since_target = 0;

	while (since_target <= CODE_BYTES && !is_indirect_target(address - since_target))
		since_target++;
	printf("{\"since_target\": %d, \"code\": [", since_target);
	for (int back = CODE_BYTES; back > 0; back--)
		printf("%u%s", (unsigned char)address[-back], back > 1 ? "," : "]}");
}

static void print_samples(int64_t requests)
{
	const struct perf_event_mmap_page *ring = start_sampling();
	uint64_t sum = serve_requests(requests);
	const char *next = (const char *)ring + ring->data_offset;
	const char *end = next + __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
	long samples = 0, in_thunks = 0, landings = 0;

	printf("{\"landings\": [");
	while (next < end) {
		const struct record *record = (const struct record *)next;

		next += record->header.size;
		if (record->header.type != PERF_RECORD_SAMPLE)
			continue;
		samples++;
		if (record->address >= thunks_begin && record->address < thunks_end) {
			in_thunks++;
		} else if (record->address >= __executable_start + CODE_BYTES &&
			   record->address < etext) {
			if (landings++)
				putchar(',');
			print_landing(record->address);
		}
	}
	printf("], \"samples\": %ld, \"in_thunks\": %ld, \"sum\": %" PRIu64 "}\n", samples, in_thunks,
	       sum);
}

int main(int argc, char **argv)
{
	if (argc == 3 && strcmp(argv[1], "time") == 0)
		print_time(atoll(argv[2]));
	else if (argc == 3 && strcmp(argv[1], "sample") == 0)
		print_samples(atoll(argv[2]));
	else
		errx(2, "usage: thunks time|sample REQUESTS");
	return 0;
}
