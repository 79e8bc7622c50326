#pragma once

#include <stdbool.h>

#include "workload.h"

struct plan {
	/* The loop ends at whichever of these two comes first; 0 seconds is no limit. */
	int64_t operations;
	double seconds;
	/* Operations in each millisecond, or 0 for no pauses. */
	int64_t pace;
	bool marked;
};

/* Runs the loop, and prints what it did as JSON. */
void run_loop(const struct workload *workload, struct plan plan);
