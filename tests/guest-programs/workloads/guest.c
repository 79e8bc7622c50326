/* A virtual machine that does nothing but exit. Only x86 has one. */
#include <stddef.h>

#include "workload.h"

#ifdef __x86_64__
#include <fcntl.h>
#include <linux/kvm.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#define PAGE 4096

static int vcpu;

/* Real mode: some arithmetic and a CPUID, which KVM handles, 15 times; then an OUT, which it does not. */
static const unsigned char code[] = {
	0xbe, 15,   0,	  /* mov $15, %si */
	0xbf, 0xd0, 0x07, /* mov $2000, %di */
	0x4f, 0x75, 0xfd, /* dec %di; jnz */
	0x0f, 0xa2,	  /* cpuid */
	0x4e, 0x75, 0xf5, /* dec %si; jnz */
	0xe6, 0x10,	  /* out %al, $0x10 */
	0xeb, 0xee,	  /* jmp to the start */
};

static void create_machine(void)
{
	int kvm = must(open("/dev/kvm", O_RDWR), "open /dev/kvm");
	int machine = must(ioctl(kvm, KVM_CREATE_VM, 0), "create a machine");
	void *memory = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct kvm_userspace_memory_region region = { .memory_size = PAGE,
						      .userspace_addr = must((long)memory, "map") };
	struct kvm_regs registers = { .rflags = 2 };
	struct kvm_sregs segments;

	memcpy(memory, code, sizeof(code));
	must(ioctl(machine, KVM_SET_USER_MEMORY_REGION, &region), "give it memory");
	vcpu = must(ioctl(machine, KVM_CREATE_VCPU, 0), "give it a CPU");
	must(ioctl(vcpu, KVM_GET_SREGS, &segments), "read its segments");
	segments.cs.base = segments.cs.selector = 0;
	must(ioctl(vcpu, KVM_SET_SREGS, &segments), "set its segments");
	must(ioctl(vcpu, KVM_SET_REGS, &registers), "set its registers");
}

static void run_machine(struct tally *tally)
{
	must(ioctl(vcpu, KVM_RUN, 0), "run the machine");
	tally->syscalls++;
}
#else
static void create_machine(void)
{
	errx(1, "this workload is for x86");
}

#define run_machine NULL
#endif

const struct workload guest_workload = { "guest", "16 exits of a KVM guest", create_machine,
					 run_machine };
