#pragma once

#include <stdint.h>

/* Returns a checksum, so that the work cannot be optimised away. */
uint64_t serve_requests(int64_t count);
int is_indirect_target(const void *address);
