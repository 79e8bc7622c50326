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
#define CALL_OPCODE '\xe8'
#define CALL_REACH (32 << 20)

extern const char thunks_begin[], thunks_end[];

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

/* In a thunk, or where the misprediction that it causes ends. */
static int is_thunk_time(const char *address)
{
#ifdef SAFE_RETURN
	int32_t distance;

	memcpy(&distance, address - 4, sizeof(distance));
	if (address[-5] == CALL_OPCODE && abs(distance) < CALL_REACH)
		return 1;
#endif
#ifdef RETPOLINE
	if (is_indirect_target(address))
		return 1;
#endif
	return address >= thunks_begin && address < thunks_end;
}

static void print_samples(int64_t requests)
{
	const struct perf_event_mmap_page *ring = start_sampling();
	uint64_t sum = serve_requests(requests);
	const char *next = (const char *)ring + ring->data_offset;
	const char *end = next + __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
	long samples = 0, in_thunks = 0;

	while (next < end) {
		const struct record *record = (const struct record *)next;

		if (record->header.type == PERF_RECORD_SAMPLE) {
			samples++;
			in_thunks += (intptr_t)record->address > 0 && is_thunk_time(record->address);
		}
		next += record->header.size;
	}
	printf("{\"samples\": %ld, \"in_thunks\": %ld, \"sum\": %" PRIu64 "}\n", samples, in_thunks,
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
