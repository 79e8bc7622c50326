/*
 * Answers each line of standard input with the mean picoseconds of a round, on standard output:
 *
 *   WORK RETPOLINES SAFE_RETURNS SEQUENCE EVICTED_LINES MILLISECONDS
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "work.h"

/* The predictors learn the patched code within this many rounds. */
#define WARM_UP_ROUNDS 20
/* A round that takes this many times as long as the fastest was preempted. */
#define PREEMPTED 20

typedef void sequence(void);
extern sequence sequence_none, sequence_buffer_clear, sequence_rsb_fill, sequence_untraining;

static sequence *find_sequence(const char *name)
{
	static const struct {
		const char *name;
		sequence *run;
	} all[] = {
		{ "none", sequence_none },
		{ "buffer_clear", sequence_buffer_clear },
		{ "rsb_fill", sequence_rsb_fill },
		{ "untraining", sequence_untraining },
	};

	for (size_t index = 0; index < sizeof(all) / sizeof(*all); index++)
		if (!strcmp(all[index].name, name))
			return all[index].run;
	errx(1, "there is no sequence %s", name);
}

static int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* The fences keep a round from overlapping the code around it, as a syscall does. */
static inline uint64_t ticks(void)
{
	uint32_t low, high;

	__asm__ volatile("lfence; rdtsc; lfence" : "=a"(low), "=d"(high) : : "memory");
	return (uint64_t)high << 32 | low;
}

static uint64_t mean_picoseconds(const struct work *work, sequence *before, unsigned int evicted,
				 int64_t nanoseconds)
{
	uint64_t first_tick = ticks(), sum = 0, rounds = 0, fastest = UINT32_MAX;
	int64_t start = now_ns(), elapsed;

	do {
		for (int turn = 0; turn < 16; turn++) {
			if (evicted)
				evict(evicted);

			uint64_t began = ticks();

			before();
			work->round();

			uint64_t took = ticks() - began;

			fastest = took < fastest ? took : fastest;
			if (took < fastest * PREEMPTED)
				sum += took, rounds++;
		}
		elapsed = now_ns() - start;
	} while (elapsed < nanoseconds);
	return sum * 1000 / rounds * elapsed / (ticks() - first_tick);
}

/* The kernel's timer is a signal, which interrupts the wait. */
static int read_line(char *line, int size)
{
	while (!fgets(line, size, stdin)) {
		if (feof(stdin))
			return 0;
		if (errno != EINTR)
			err(1, "cannot read a request");
		clearerr(stdin);
	}
	return 1;
}

void serve_requests(void)
{
	char line[128], name[32], sequence_name[32];
	unsigned int retpolines, safe_returns, evicted, milliseconds;
	const struct work *prepared = NULL;

	/* The kernel's console has made the input non-blocking. */
	fcntl(STDIN_FILENO, F_SETFL, 0);
	while (read_line(line, sizeof(line))) {
		if (sscanf(line, "%31s %u %u %31s %u %u", name, &retpolines, &safe_returns,
			   sequence_name, &evicted, &milliseconds) != 6)
			errx(1, "cannot understand %s", line);

		const struct work *work = find_work(name);
		sequence *before = find_sequence(sequence_name);

		if (!work)
			errx(1, "there is no work %s", name);
		if (work != prepared && work->prepare)
			work->prepare();
		prepared = work;
		patch_thunks(retpolines, safe_returns);
		for (int turn = 0; turn < WARM_UP_ROUNDS; turn++)
			work->round();
		printf("round_ps %lu\n", mean_picoseconds(work, before, evicted, milliseconds * 1000000L));
		fflush(stdout);
	}
	_exit(0);
}
