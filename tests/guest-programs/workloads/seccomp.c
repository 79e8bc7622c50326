/* A filter like a container runtime's: a long list of allowed calls, and EPERM for the rest. */
#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tasks.h"
#include "workload.h"
#include "wrappers.h"

#if defined(__x86_64__)
#define OWN_ARCH AUDIT_ARCH_X86_64
#elif defined(__aarch64__)
#define OWN_ARCH AUDIT_ARCH_AARCH64
#endif

#define SYSCALL_LIMIT 512

static const unsigned denied[] = { SYS_acct,	   SYS_delete_module, SYS_init_module,
				   SYS_kexec_load, SYS_mount,	      SYS_pivot_root,
				   SYS_reboot,	   SYS_swapoff,	      SYS_swapon };

static struct sock_filter instructions[BPF_MAXINSNS];
static struct sock_fprog program = { .filter = instructions };

static bool is_denied(unsigned number)
{
	for (size_t i = 0; i < LENGTH(denied); i++)
		if (denied[i] == number)
			return true;
	return false;
}

static void emit(unsigned code, unsigned operand, unsigned skip_if_true, unsigned skip_if_false)
{
	instructions[program.len++] =
		(struct sock_filter)BPF_JUMP(code, operand, skip_if_true, skip_if_false);
}

static void build_filter(void)
{
	emit(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch), 0, 0);
	emit(BPF_JMP | BPF_JEQ | BPF_K, OWN_ARCH, 1, 0);
	emit(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS, 0, 0);
	emit(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr), 0, 0);
	for (unsigned number = 0; number < SYSCALL_LIMIT; number++) {
		if (is_denied(number))
			continue;
		emit(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1);
		emit(BPF_RET | BPF_K, SECCOMP_RET_ALLOW, 0, 0);
	}
	emit(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM, 0, 0);
}

int run_under_seccomp(char **command)
{
	build_filter();
	must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "give up new privileges");
	/* Without SPEC_ALLOW, kernels before 5.16 would also opt the task in to IBPB and SSBD. */
	must(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program),
	     "install the seccomp filter");
	return run_command(command);
}
