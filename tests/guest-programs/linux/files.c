// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Work on files in tmpfs and procfs. */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/namei.h>

#include "../../../fs/internal.h"
#include "work.h"

#define PAGE_PATH "/tmp/www/static/index.html"
#define SCRATCH_PATH "/tmp/www/upload"

static char buffer[PAGE_SIZE];
static struct file *page;

static void create_page(void)
{
	loff_t position = 0;

	page = must_be(filp_open(PAGE_PATH, O_CREAT | O_RDWR, 0644));
	must(kernel_write(page, buffer, sizeof(buffer), &position));
}

static void stat_page(void)
{
	struct kstat status;
	struct path path;

	must(kern_path(PAGE_PATH, LOOKUP_FOLLOW, &path));
	must(vfs_getattr(&path, &status, STATX_BASIC_STATS, 0));
	path_put(&path);
}

static void read_page(void)
{
	loff_t position = 0;

	must(kernel_read(page, buffer, 256, &position));
}

static void overwrite_page(void)
{
	loff_t position = 0;

	must(kernel_write(page, buffer, 1024, &position));
}

static void read_whole(const char *path)
{
	struct file *file = must_be(filp_open(path, O_RDONLY, 0));
	loff_t position = 0;

	must(kernel_read(file, buffer, sizeof(buffer), &position));
	__fput_sync(file);
}

static void serve_page(void)
{
	read_whole(PAGE_PATH);
}

static void read_procfs(void)
{
	read_whole("/proc/meminfo");
	free_dropped_objects();
}

static void create_and_unlink(void)
{
	struct file *file = must_be(filp_open(SCRATCH_PATH, O_CREAT | O_WRONLY, 0644));
	loff_t position = 0;

	must(kernel_write(file, buffer, sizeof(buffer), &position));
	__fput_sync(file);
	must(do_unlinkat(AT_FDCWD, getname_kernel(SCRATCH_PATH)));
	free_dropped_objects();
}

static bool accept_entry(struct dir_context *context, const char *name, int length, loff_t offset,
			u64 inode, unsigned int type)
{
	return true;
}

static void list_directory(void)
{
	struct file *directory = must_be(filp_open("/tmp/www/static", O_RDONLY | O_DIRECTORY, 0));
	struct dir_context context = { .actor = accept_entry };

	must(iterate_dir(directory, &context));
	__fput_sync(directory);
}

static void make_and_remove_directory(void)
{
	must(do_mkdirat(AT_FDCWD, getname_kernel(SCRATCH_PATH), 0755));
	must(do_rmdir(AT_FDCWD, getname_kernel(SCRATCH_PATH)));
	free_dropped_objects();
}

const struct work file_work[] = {
	{ "stat", create_page, stat_page },
	{ "read", create_page, read_page },
	{ "write", create_page, overwrite_page },
	{ "open-read-close", create_page, serve_page },
	{ "procfs", NULL, read_procfs },
	{ "create-unlink", NULL, create_and_unlink },
	{ "list-directory", create_page, list_directory },
	{ "mkdir-rmdir", NULL, make_and_remove_directory },
	{},
};
