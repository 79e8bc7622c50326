/* Workloads that pass a byte to a partner and wait for it to come back. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

struct endpoint {
	int input;
	int output;
};

static struct endpoint near, far;

static void *echo(void *unused)
{
	char byte;

	while (must(read(far.input, &byte, 1), "read a ping") > 0)
		must(write(far.output, &byte, 1), "write a pong");
	return unused;
}

static void round_trip(struct tally *tally)
{
	char byte = 0;

	must(write(near.output, &byte, 1), "write a ping");
	must(read(near.input, &byte, 1), "read a pong");
	tally->syscalls += 4;
	tally->context_switches += 2;
}

/* Reading from a socket also wakes its writer, at times to no purpose. */
static void socket_round_trip(struct tally *tally)
{
	round_trip(tally);
	tally->context_switches = UNKNOWN;
}

/* The first trip pays for the partner's start. */
static void warm_up(void)
{
	round_trip(&(struct tally){ 0 });
}

static void connect_pipes(void)
{
	int ping[2], pong[2];

	must(pipe(ping), "create a pipe");
	must(pipe(pong), "create a pipe");
	near = (struct endpoint){ .input = pong[0], .output = ping[1] };
	far = (struct endpoint){ .input = ping[0], .output = pong[1] };
}

/* The partner's CPU time counts towards the workload's only if it is reaped. */
static void reap_partner(void)
{
	close(near.output);
	wait(NULL);
}

static void fork_partner(void)
{
	if (must(fork(), "fork the partner") == 0) {
		/* So that the partner reads an end of file when the workload is done. */
		close(near.output);
		echo(NULL);
		_exit(0);
	}
	atexit(reap_partner);
	warm_up();
}

static void prepare_processes(void)
{
	connect_pipes();
	fork_partner();
}

static void prepare_threads(void)
{
	pthread_t partner;

	connect_pipes();
	errno = pthread_create(&partner, NULL, echo, NULL);
	must(-errno, "start the partner");
	warm_up();
}

static void prepare_sockets(void)
{
	int pair[2];

	must(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), "create a socket pair");
	near = (struct endpoint){ .input = pair[0], .output = pair[0] };
	far = (struct endpoint){ .input = pair[1], .output = pair[1] };
	fork_partner();
}

const struct workload pipe_workload = { "pipe", "ping-pong between processes", prepare_processes,
					round_trip };
const struct workload thread_pipe_workload = { "thread-pipe", "ping-pong between threads",
					       prepare_threads, round_trip };
const struct workload socket_workload = { "socket", "ping-pong over a Unix socket",
					  prepare_sockets, socket_round_trip };
