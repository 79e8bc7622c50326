/* What the kernel's side of this program shares with the side that has the C library. */
#pragma once

struct work {
	const char *name;
	/* It runs once, before the first round. It may be null. */
	void (*prepare)(void);
	void (*round)(void);
};

/* Each list ends with an entry that has no name. */
extern const struct work file_work[], memory_work[], pipe_work[], socket_work[];

/* The kernel's side. */
const struct work *find_work(const char *name);
void free_dropped_objects(void);
long must(long result);
void *must_be(void *object);

/* The C library's side. */
void serve_requests(void);
void patch_thunks(int retpolines, int safe_returns);
void evict(unsigned int lines);
