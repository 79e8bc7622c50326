/*
 * The few calls of QEMU's plugin interface that the lab uses. Debian 12 does not package
 * the header. QEMU_VERSION is 100 * major + minor, of the QEMU that will load the plugin.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifndef QEMU_VERSION
#define QEMU_VERSION 702
#endif

#if QEMU_VERSION >= 901
#define PLUGIN_API_VERSION 3
#elif QEMU_VERSION >= 900
#define PLUGIN_API_VERSION 2
#else
#define PLUGIN_API_VERSION 1
#endif

#define CALLBACK_READS_NO_REGISTERS 0

struct qemu_plugin_tb;
struct qemu_plugin_insn;

/* The start of qemu_info_t. */
struct qemu_info {
	const char *target_name;
};

typedef void translation_callback(uint64_t plugin, struct qemu_plugin_tb *block);
typedef void execution_callback(unsigned cpu, void *data);

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin, translation_callback *callback);
void qemu_plugin_register_vcpu_insn_exec_cb(struct qemu_plugin_insn *instruction,
					    execution_callback *callback, int flags, void *data);
size_t qemu_plugin_tb_n_insns(const struct qemu_plugin_tb *block);
struct qemu_plugin_insn *qemu_plugin_tb_get_insn(const struct qemu_plugin_tb *block, size_t index);
size_t qemu_plugin_insn_size(const struct qemu_plugin_insn *instruction);
uint64_t qemu_plugin_insn_vaddr(const struct qemu_plugin_insn *instruction);

#if PLUGIN_API_VERSION >= 3
size_t qemu_plugin_insn_data(const struct qemu_plugin_insn *instruction, void *bytes, size_t size);
#else
const void *qemu_plugin_insn_data(const struct qemu_plugin_insn *instruction);
#endif

static inline void copy_instruction(const struct qemu_plugin_insn *instruction, uint8_t *bytes,
				    size_t size)
{
#if PLUGIN_API_VERSION >= 3
	qemu_plugin_insn_data(instruction, bytes, size);
#else
	memcpy(bytes, qemu_plugin_insn_data(instruction), size);
#endif
}
