#pragma once

#include <stdint.h>

/* Makes about `per_second` syscalls a second until it is killed, and keeps their total in `path`. */
_Noreturn void serve(const char *shape, int64_t per_second, const char *path);
