/* The command line of `meter`. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "meter.h"

static int positive(const char *text)
{
	char *end;
	long number = strtol(text, &end, 10);

	if (*end || number <= 0 || number > INT32_MAX)
		errx(2, "'%s' is not a positive number", text);
	return number;
}

int main(int argc, char **argv)
{
	if (argc == 5 && strcmp(argv[1], "redis") == 0)
		meter_redis(positive(argv[2]), positive(argv[3]), positive(argv[4]));
	else if (argc == 4 && strcmp(argv[1], "scrapes") == 0)
		meter_scrapes(positive(argv[2]), positive(argv[3]));
	else if (argc == 5 && strcmp(argv[1], "stall") == 0)
		meter_stall(positive(argv[2]), positive(argv[3]), positive(argv[4]));
	else if (argc > 5 && strcmp(argv[1], "follow") == 0)
		meter_follow(positive(argv[2]), positive(argv[3]), argv[4], argc - 5, argv + 5);
	else if (argc > 4 && strcmp(argv[1], "trace") == 0)
		meter_trace(argv[2], argv[3], argv + 4);
	else if (argc == 3 && strcmp(argv[1], "batches") == 0)
		meter_batches(positive(argv[2]));
	else if (argc == 3 && strcmp(argv[1], "process") == 0)
		meter_process(positive(argv[2]));
	else if (argc == 2 && strcmp(argv[1], "kernel") == 0)
		meter_kernel();
	else if (argc == 4 && strcmp(argv[1], "visit") == 0)
		visit_cgroups(positive(argv[2]), positive(argv[3]), 0);
	else if (argc == 4 && strcmp(argv[1], "churn") == 0)
		visit_cgroups(positive(argv[2]), positive(argv[3]), 1);
	else {
		fputs("usage: meter redis PORT PER_SECOND SECONDS\n"
		      "       meter scrapes PORT COUNT\n"
		      "       meter stall PORT CLIENTS SECONDS\n"
		      "       meter follow PORT INTERVALS PREFIX TOTAL_FILE...\n"
		      "       meter trace TOTAL_FILE CGROUP COMMAND...\n"
		      "       meter batches SECONDS\n"
		      "       meter process PID\n"
		      "       meter kernel\n"
		      "       meter visit|churn CGROUPS PERIOD_MICROSECONDS\n",
		      stderr);
		return 2;
	}
	return 0;
}
