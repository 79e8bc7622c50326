#include "wrappers.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "clock.h"
#include "marker.h"
#include "tasks.h"

static int64_t to_ns(struct timeval time)
{
	return time.tv_sec * NS_PER_SECOND + time.tv_usec * 1000;
}

int run_timed(char **command)
{
	/* The command prints to stderr, which leaves stdout to the JSON. */
	int report = must(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "duplicate stdout");
	struct rusage usage;

	must(dup2(STDERR_FILENO, STDOUT_FILENO), "redirect stdout");
	int64_t start_ns = monotonic_ns();
	int status = run_command(command);
	int64_t wall_ns = monotonic_ns() - start_ns;

	must(getrusage(RUSAGE_CHILDREN, &usage), "read the command's CPU time");
	dprintf(report,
		"{\"wall_ns\": %" PRId64 ", \"cpu_ns\": %" PRId64
		", \"page_faults\": %ld, \"context_switches\": %ld}\n",
		wall_ns, to_ns(usage.ru_utime) + to_ns(usage.ru_stime),
		usage.ru_minflt + usage.ru_majflt, usage.ru_nvcsw + usage.ru_nivcsw);
	return status;
}

int run_marked(char **command)
{
	EMIT_MARKER(MARKER_BEGIN);
	int status = run_command(command);
	EMIT_MARKER(MARKER_END);
	return status;
}

/* A batch task does not preempt its waker, so two runs switch about equally often. */
int run_as_batch(char **command)
{
	must(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 }), "become a batch task");
	return run_command(command);
}

static int speculation_control(const char *mitigation)
{
	if (strcmp(mitigation, "ibpb") == 0)
		return PR_SPEC_INDIRECT_BRANCH;
	if (strcmp(mitigation, "ssbd") == 0)
		return PR_SPEC_STORE_BYPASS;
	errx(2, "cannot opt in to '%s': choose ibpb or ssbd", mitigation);
}

int run_opted_in(const char *mitigation, char **command)
{
	int control = speculation_control(mitigation);

	if (prctl(PR_SET_SPECULATION_CTRL, control, PR_SPEC_DISABLE, 0, 0) < 0)
		err(1, "this boot does not let a task opt in to %s", mitigation);
	/* The call also succeeds, and changes nothing, where the mitigation is always on. */
	int state = must(prctl(PR_GET_SPECULATION_CTRL, control, 0, 0, 0), "read the choice back");
	if (state != (PR_SPEC_PRCTL | PR_SPEC_DISABLE))
		errx(1, "%s is not a task's choice on this boot (state %#x)", mitigation, state);
	return run_command(command);
}
