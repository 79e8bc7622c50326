#pragma once

#include <stdint.h>

/* Longer than any instruction. Decoders expect zeros after the instruction's end. */
#define INSTRUCTION_BUFFER 16

enum instruction {
	OTHER,
	BEGIN_MARKER,
	END_MARKER,
	SYSCALL,
	READ_CR3,
	WRITE_CR3,
	VERW,
	SELECT_PRED_CMD,
	WRITE_MSR,
};

enum instruction decode_x86(const uint8_t *bytes);
enum instruction decode_arm64(const uint8_t *bytes);
