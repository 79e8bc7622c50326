/* Workloads that stay in user mode, always or every other second. */
#include <signal.h>

#include "clock.h"

#define ROUNDS 128

static volatile sig_atomic_t computing;

static void compute(struct tally *tally)
{
	(void)tally;
	for (int i = 0; i < ROUNDS; i++)
		__asm__ volatile("" : : "r"(next_random()));
}

static void change_phase(int signal_number)
{
	(void)signal_number;
	computing = !computing;
}

static void start_phases(void)
{
	call_every(NS_PER_SECOND, SIGUSR2, change_phase);
}

static void burst(struct tally *tally)
{
	(computing ? &compute_workload : &getpid_workload)->operate(tally);
}

const struct workload compute_workload = { "compute", "arithmetic only", NULL, compute };
const struct workload bursts_workload = { "bursts", "a second of getpid, a second of compute",
					  start_phases, burst };
