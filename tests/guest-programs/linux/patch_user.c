/* Turns the thunks on and off in place, as the kernel does at boot, so that both have one layout. */
#include <err.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include "work.h"

#define CALL 0xe8
#define JUMP 0xe9
#define BRANCH_BYTES 5
#define RETPOLINE_BYTES 32
#define REGISTERS 16
#define MAX_SITES 100000

extern unsigned char _stext[], _etext[], __x86_return_thunk[], __x86_indirect_thunk_rax[];

static struct site {
	unsigned char *address;
	int is_return;
	unsigned char with[BRANCH_BYTES], without[BRANCH_BYTES];
} sites[MAX_SITES];
static int site_count;

static void add_site(unsigned char *address, int is_return, const unsigned char *without)
{
	struct site *site = &sites[site_count];

	if (++site_count == MAX_SITES)
		errx(1, "the kernel has too many branches to thunks");
	*site = (struct site){ .address = address, .is_return = is_return };
	memcpy(site->with, address, BRANCH_BYTES);
	memcpy(site->without, without, BRANCH_BYTES);
}

static void add_indirect_branch(unsigned char *address, int reg)
{
	unsigned char operand = (*address == CALL ? 0xd0 : 0xe0) | (reg & 7);
	unsigned char rex = 0x40 | reg >> 3;

	add_site(address, 0, (unsigned char[]){ rex, 0xff, operand, 0x66, 0x90 });
}

/* Other bytes look like a branch to exactly a thunk's address about once in 2^36. */
static void find_sites(void)
{
	unsigned char *first_page = _stext - (uintptr_t)_stext % 4096;

	if (mprotect(first_page, _etext - first_page, PROT_READ | PROT_WRITE | PROT_EXEC))
		err(1, "cannot make the kernel's code writable");
	for (unsigned char *at = _stext; at + BRANCH_BYTES <= _etext; at++) {
		int32_t distance;

		memcpy(&distance, at + 1, sizeof(distance));

		uintptr_t target = (uintptr_t)at + BRANCH_BYTES + distance;
		uintptr_t offset = target - (uintptr_t)__x86_indirect_thunk_rax;

		if (*at == JUMP && target == (uintptr_t)__x86_return_thunk)
			add_site(at, 1, (unsigned char[]){ 0xc3, 0xcc, 0xcc, 0xcc, 0xcc });
		else if ((*at == CALL || *at == JUMP) && offset < REGISTERS * RETPOLINE_BYTES &&
			 offset % RETPOLINE_BYTES == 0)
			add_indirect_branch(at, offset / RETPOLINE_BYTES);
	}
}

void patch_thunks(int retpolines, int safe_returns)
{
	if (!site_count)
		find_sites();
	for (struct site *site = sites; site < sites + site_count; site++) {
		int is_on = site->is_return ? safe_returns : retpolines;

		/* The C library's memcpy has no thunks, so it cannot be cut in half by its own writing. */
		memcpy(site->address, is_on ? site->with : site->without, BRANCH_BYTES);
	}
}
