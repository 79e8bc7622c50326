#include "clock.h"

#include <signal.h>

void call_every(int64_t period_ns, int signal_number, void (*handler)(int))
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_RESTART };
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = signal_number };
	struct itimerspec schedule = { to_timespec(period_ns), to_timespec(period_ns) };
	timer_t timer;

	must(sigaction(signal_number, &action, NULL), "handle the timer's signal");
	must(timer_create(CLOCK_MONOTONIC, &event, &timer), "create a timer");
	must(timer_settime(timer, 0, &schedule, NULL), "start the timer");
}
