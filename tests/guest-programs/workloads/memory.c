/* Workloads that exercise page tables and the TLB. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "workload.h"

#define FAULT_PAGES 256
#define WORKING_SET_PAGES 1024
#define PAGES_PER_SYSCALL 64

static char *region;
static size_t page_size;

static char *map_pages(size_t pages)
{
	page_size = getpagesize();
	char *start = mmap(NULL, pages * page_size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (start == MAP_FAILED)
		err(1, "cannot map %zu pages", pages);
	return start;
}

static void map_region(size_t pages)
{
	region = map_pages(pages);
	/* A huge page would take one fault and one TLB entry. Kernels without them refuse. */
	madvise(region, pages * page_size, MADV_NOHUGEPAGE);
}

static void touch(volatile char *byte)
{
	*byte = 1;
}

static void prepare_faults(void)
{
	map_region(FAULT_PAGES);
}

static void fault(struct tally *tally)
{
	touch(region + tally->page_faults % FAULT_PAGES * page_size);
	if (++tally->page_faults % FAULT_PAGES == 0) {
		must(madvise(region, FAULT_PAGES * page_size, MADV_DONTNEED), "drop the pages");
		tally->syscalls++;
	}
}

static void map_touch_unmap(struct tally *tally)
{
	char *page = map_pages(1);

	touch(page);
	must(munmap(page, page_size), "unmap a page");
	tally->syscalls += 2;
	tally->page_faults++;
}

static void prepare_working_set(void)
{
	map_region(WORKING_SET_PAGES);
	memset(region, 1, WORKING_SET_PAGES * page_size);
}

static void syscall_amid_pages(struct tally *tally)
{
	getpid();
	tally->syscalls++;
	for (int i = 0; i < PAGES_PER_SYSCALL; i++)
		touch(region + next_random() % WORKING_SET_PAGES * page_size);
}

const struct workload fault_workload = { "fault", "touch a new page", prepare_faults, fault };
const struct workload mmap_workload = { "mmap", "map, touch and unmap a page", NULL,
					map_touch_unmap };
const struct workload working_set_workload = { "working-set",
					       "a null syscall, then touch 64 of 1,024 pages",
					       prepare_working_set, syscall_amid_pages };
