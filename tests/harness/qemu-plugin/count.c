/*
 * A QEMU plugin that counts what the guest executes between two markers, on all CPUs,
 * and writes a line of JSON at each end marker.
 *
 * Arguments: output=FILE[,verw_delay_ns=N]
 */
#include <err.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "decode.h"
#include "qemu_api.h"

#define MAX_CPUS 512
#define MAX_MOV_CR_BYTES 4
/* Room to load eax and edx between the choice of an MSR and the write. */
#define MAX_MSR_SETUP_BYTES 32

const int qemu_plugin_version = PLUGIN_API_VERSION;

static enum instruction (*decode)(const uint8_t *bytes);
static FILE *output;
static long verw_delay_ns;

static atomic_ulong syscalls, cr3_writes, cr3_reloads, verw, ibpb;

/* QEMU 7 shows a plugin no registers, so a write is known by the instruction before it. */
static struct {
	uintptr_t cr3_read;
	uintptr_t pred_cmd_selected;
} last_address[MAX_CPUS];

/* Whether `address` comes at most `bytes` after `*setup`. A setup serves one write. */
static bool follows(uintptr_t address, uintptr_t *setup, uintptr_t bytes)
{
	uintptr_t distance = address - *setup;

	*setup = 0;
	return distance <= bytes;
}

static long host_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void spin(long ns)
{
	for (long deadline = host_ns() + ns; host_ns() < deadline;)
		continue;
}

static void report(void)
{
	fprintf(output,
		"{\"syscalls\": %lu, \"cr3_writes\": %lu, \"cr3_reloads\": %lu, "
		"\"verw\": %lu, \"ibpb\": %lu}\n",
		syscalls, cr3_writes, cr3_reloads, verw, ibpb);
	fflush(output);
}

/* QEMU passes one word to a callback: the low byte is the kind, and the rest the address. */
static void executed(unsigned cpu, void *data)
{
	uintptr_t address = (uintptr_t)data >> 8;

	switch ((enum instruction)((uintptr_t)data & 0xff)) {
	case BEGIN_MARKER:
		syscalls = cr3_writes = cr3_reloads = verw = ibpb = 0;
		break;
	case END_MARKER:
		report();
		break;
	case SYSCALL:
		syscalls++;
		break;
	case READ_CR3:
		last_address[cpu].cr3_read = address;
		break;
	case WRITE_CR3:
		/* With no room for an instruction between, it writes back what it read. */
		if (follows(address, &last_address[cpu].cr3_read, MAX_MOV_CR_BYTES))
			cr3_reloads++;
		else
			cr3_writes++;
		break;
	case VERW:
		verw++;
		if (verw_delay_ns)
			spin(verw_delay_ns);
		break;
	case SELECT_PRED_CMD:
		last_address[cpu].pred_cmd_selected = address;
		break;
	case WRITE_MSR:
		if (follows(address, &last_address[cpu].pred_cmd_selected, MAX_MSR_SETUP_BYTES))
			ibpb++;
		break;
	case OTHER:
		break;
	}
}

static void translated(uint64_t plugin, struct qemu_plugin_tb *block)
{
	(void)plugin;
	for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++) {
		struct qemu_plugin_insn *instruction = qemu_plugin_tb_get_insn(block, i);
		size_t size = qemu_plugin_insn_size(instruction);
		uint8_t bytes[INSTRUCTION_BUFFER] = { 0 };

		copy_instruction(instruction, bytes, size < sizeof(bytes) ? size : sizeof(bytes));
		enum instruction kind = decode(bytes);
		if (kind == OTHER)
			continue;
		uintptr_t data = qemu_plugin_insn_vaddr(instruction) << 8 | kind;
		qemu_plugin_register_vcpu_insn_exec_cb(instruction, executed,
						       CALLBACK_READS_NO_REGISTERS, (void *)data);
	}
}

int qemu_plugin_install(uint64_t plugin, const struct qemu_info *info, int argc, char **argv)
{
	char path[256] = "";

	for (int i = 0; i < argc; i++)
		if (sscanf(argv[i], "output=%255s", path) != 1 &&
		    sscanf(argv[i], "verw_delay_ns=%ld", &verw_delay_ns) != 1)
			errx(1, "the lab's plugin takes output and verw_delay_ns, not '%s'", argv[i]);
	output = fopen(path, "w");
	if (!output)
		err(1, "the lab's plugin cannot write to '%s'", path);
	decode = strcmp(info->target_name, "aarch64") == 0 ? decode_arm64 : decode_x86;
	qemu_plugin_register_vcpu_tb_trans_cb(plugin, translated);
	return 0;
}
