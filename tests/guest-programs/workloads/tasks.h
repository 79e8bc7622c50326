#pragma once

#include <stdint.h>

/* Starts a child in `command`, waits, and returns its status as a shell would. */
int run_command(char **command);

/* Starts that many sleeping threads, prints "ready", and waits to be killed. */
_Noreturn void hold_idle_threads(int64_t count);
