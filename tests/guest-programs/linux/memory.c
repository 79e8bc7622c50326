// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Work that allocates, fills and frees memory, as page faults and large reads do. */
#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/shmem_fs.h>

#include "work.h"

#define PAGES 16

static struct file *memory;
static char buffer[PAGES * PAGE_SIZE];

static void create_memory(void)
{
	memory = must_be(shmem_file_setup("memory", sizeof(buffer), VM_NORESERVE));
}

static void fault_and_unmap(void)
{
	for (int index = 0; index < 4; index++)
		folio_put(must_be(shmem_read_folio(memory->f_mapping, index)));
	shmem_truncate_range(file_inode(memory), 0, -1);
}

static void fill_memory(void)
{
	loff_t position = 0;

	create_memory();
	must(kernel_write(memory, buffer, sizeof(buffer), &position));
}

static void copy_memory(void)
{
	loff_t position = 0;

	must(kernel_read(memory, buffer, sizeof(buffer), &position));
}

const struct work memory_work[] = {
	{ "page-faults", create_memory, fault_and_unmap },
	{ "large-read", fill_memory, copy_memory },
	{},
};
