/* The command line of `workload`. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "loop.h"
#include "service.h"
#include "tasks.h"
#include "wrappers.h"

static const struct workload *const workloads[] = {
	&getpid_workload,  &read_workload,	  &stat_workload,	 &signal_workload,
	&pipe_workload,	   &thread_pipe_workload, &socket_workload,	 &fault_workload,
	&mmap_workload,	   &fork_exec_workload,	  &working_set_workload, &compute_workload,
	&bursts_workload,  &guest_workload,	  &clock_workload,	 &files_workload,
};

static _Noreturn void usage(void)
{
	fputs("usage: workload NAME COUNT|SECONDSs [--pace PER_MILLISECOND] [--marked]\n"
	      "       workload serve steady|timer|bursty|changing PER_SECOND TOTAL_FILE\n"
	      "       workload idle-threads COUNT\n"
	      "       workload time|marked|batch|seccomp COMMAND...\n"
	      "       workload opt-in ibpb|ssbd COMMAND...\n"
	      "       workload exit\n\n",
	      stderr);
	for (size_t i = 0; i < LENGTH(workloads); i++)
		fprintf(stderr, "  %-12s %s\n", workloads[i]->name, workloads[i]->summary);
	exit(2);
}

static bool equal(const char *left, const char *right)
{
	return strcmp(left, right) == 0;
}

static const struct workload *find_workload(const char *name)
{
	for (size_t i = 0; i < LENGTH(workloads); i++)
		if (equal(name, workloads[i]->name))
			return workloads[i];
	warnx("there is no workload '%s'", name);
	usage();
}

static int64_t parse_count(const char *text)
{
	char *end;
	int64_t count = strtoll(text, &end, 10);

	if (end == text || *end || count < 0)
		errx(2, "'%s' is not a count such as 1000", text);
	return count;
}

static struct plan parse_plan(char **arguments)
{
	struct plan plan = { .operations = INT64_MAX };
	char *unit;
	double seconds = strtod(arguments[0], &unit);

	if (equal(unit, "s") && seconds > 0)
		plan.seconds = seconds;
	else
		plan.operations = parse_count(arguments[0]);
	for (char **option = arguments + 1; *option; option++) {
		if (equal(*option, "--marked"))
			plan.marked = true;
		else if (equal(*option, "--pace") && option[1])
			plan.pace = parse_count(*++option);
		else
			usage();
	}
	return plan;
}

int main(int argc, char **argv)
{
	if (argc == 2 && equal(argv[1], "exit"))
		return 0;
	if (argc < 3)
		usage();
	if (equal(argv[1], "time"))
		return run_timed(argv + 2);
	if (equal(argv[1], "marked"))
		return run_marked(argv + 2);
	if (equal(argv[1], "batch"))
		return run_as_batch(argv + 2);
	if (equal(argv[1], "seccomp"))
		return run_under_seccomp(argv + 2);
	if (equal(argv[1], "opt-in") && argc > 3)
		return run_opted_in(argv[2], argv + 3);
	if (equal(argv[1], "serve") && argc == 5)
		serve(argv[2], parse_count(argv[3]), argv[4]);
	if (equal(argv[1], "idle-threads"))
		hold_idle_threads(parse_count(argv[2]));

	const struct workload *workload = find_workload(argv[1]);
	run_loop(workload, parse_plan(argv + 2));
	return 0;
}
