// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Runs the work from an initcall, where no ptrace stands between it and the kernel's code. */
#include <linux/init.h>
#include <linux/fs.h>
#include <linux/init_syscalls.h>
#include <linux/interrupt.h>
#include <linux/netdevice.h>
#include <linux/rtnetlink.h>

#include "work.h"

long must(long result)
{
	if (result < 0)
		panic("the work failed with %ld in %pS", result, __builtin_return_address(0));
	return result;
}

void *must_be(void *object)
{
	must(object ? PTR_ERR_OR_ZERO(object) : -ENOMEM);
	return object;
}

const struct work *find_work(const char *name)
{
	const struct work *lists[] = { file_work, memory_work, pipe_work, socket_work };

	for (int list = 0; list < ARRAY_SIZE(lists); list++)
		for (const struct work *work = lists[list]; work->name; work++)
			if (!strcmp(work->name, name))
				return work;
	return NULL;
}

/* The work never leaves the kernel, so RCU must be told when it may free what has been dropped. */
void free_dropped_objects(void)
{
	local_bh_disable();
	rcu_softirq_qs();
	local_bh_enable();
}

static int __init start(void)
{
	must(init_mkdir("/tmp", 0755));
	must(init_mount("tmpfs", "/tmp", "tmpfs", 0, NULL));
	must(init_mkdir("/proc", 0755));
	must(init_mount("proc", "/proc", "proc", 0, NULL));
	must(init_mkdir("/tmp/www", 0755));
	must(init_mkdir("/tmp/www/static", 0755));
	rtnl_lock();
	must(dev_change_flags(init_net.loopback_dev, IFF_UP | IFF_LOOPBACK, NULL));
	rtnl_unlock();
	serve_requests();
	return 0;
}
late_initcall_sync(start);
