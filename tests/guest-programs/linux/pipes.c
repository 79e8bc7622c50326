// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Work on pipes. */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/pipe_fs_i.h>
#include <linux/poll.h>

#include "work.h"

static struct file *ends[2];
static char message[128];

static void open_pipe(void)
{
	must(create_pipe_files(ends, O_NONBLOCK));
}

static void pass_message(void)
{
	must(kernel_write(ends[1], message, sizeof(message), NULL));
	must(vfs_poll(ends[0], NULL) & EPOLLIN ? 0 : -EAGAIN);
	must(kernel_read(ends[0], message, sizeof(message), NULL));
}

static void use_new_pipe(void)
{
	open_pipe();
	pass_message();
	__fput_sync(ends[0]);
	__fput_sync(ends[1]);
	free_dropped_objects();
}

const struct work pipe_work[] = {
	{ "pipe", open_pipe, pass_message },
	{ "new-pipe", NULL, use_new_pipe },
	{},
};
