// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Finds what a read or a write is on, since a file, a pipe and a socket run quite different code.
#pragma once
#include "kernel.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct inode {
	unsigned short i_mode;
};

struct sock_common {
	unsigned short skc_family;
};

struct socket {
	struct sock *sk;
};

struct file {
	struct inode *f_inode;
	void *private_data;
};

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};
#pragma clang attribute pop

enum { S_IFIFO = 0010000, S_IFCHR = 0020000, S_IFREG = 0100000, S_IFSOCK = 0140000 };
enum { S_IFMT = 0170000, AF_UNIX = 1 };

static __always_inline __u8 call_on(struct task_struct *task, __u32 descriptor)
{
	struct fdtable *table = BPF_CORE_READ(task, files, fdt);
	struct file *file = NULL;

	if (descriptor >= BPF_CORE_READ(table, max_fds))
		return CALL_READ_WRITE;
	bpf_probe_read_kernel(&file, sizeof(file), BPF_CORE_READ(table, fd) + descriptor);

	switch (BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT) {
	case S_IFREG:
		return CALL_ON_FILE;
	case S_IFCHR:
		return CALL_ON_DEVICE;
	case S_IFIFO:
		return CALL_ON_PIPE;
	case S_IFSOCK: {
		struct socket *socket = BPF_CORE_READ(file, private_data);
		// It is the first member of a `struct sock`.
		struct sock_common *common = (struct sock_common *)BPF_CORE_READ(socket, sk);

		return BPF_CORE_READ(common, skc_family) == AF_UNIX ? CALL_ON_UNIX_SOCKET :
								      CALL_ON_NETWORK;
	}
	default:
		return CALL_READ_WRITE;
	}
}
