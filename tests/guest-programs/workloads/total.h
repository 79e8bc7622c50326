/* A running total of syscalls, in a file that another process can read at any time. */
#pragma once

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "workload.h"

static inline _Atomic int64_t *map_total(const char *path)
{
	int file = must(open(path, O_RDWR | O_CREAT, 0644), "open a running total");

	must(ftruncate(file, sizeof(int64_t)), "size a running total");

	void *total = mmap(NULL, sizeof(int64_t), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	if (total == MAP_FAILED)
		err(1, "cannot map %s", path);
	close(file);
	return total;
}
