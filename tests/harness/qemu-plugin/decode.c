/* Recognises instructions by their encoding alone, with no knowledge of the guest's symbols. */
#include "decode.h"

#include <string.h>

#include "../../guest-programs/workloads/marker.h"

#define MSR_PRED_CMD 0x49

#define STARTS_WITH(bytes, ...) \
	(memcmp(bytes, (uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ })) == 0)

static uint32_t word_at(const uint8_t *bytes)
{
	uint32_t word;

	memcpy(&word, bytes, sizeof(word));
	return word;
}

static enum instruction marker(uint32_t operand)
{
	if (operand == MARKER_BEGIN)
		return BEGIN_MARKER;
	return operand == MARKER_END ? END_MARKER : OTHER;
}

enum instruction decode_x86(const uint8_t *bytes)
{
	/* nopl operand(%rax) */
	if (STARTS_WITH(bytes, 0x0f, 0x1f, 0x80))
		return marker(word_at(bytes + 3));
	/* mov $MSR_PRED_CMD, %ecx */
	if (bytes[0] == 0xb9 && word_at(bytes + 1) == MSR_PRED_CMD)
		return SELECT_PRED_CMD;

	/* Linux pads patched instructions with a segment prefix, and r8 to r15 need a REX. */
	if (bytes[0] == 0x2e || bytes[0] == 0x3e)
		bytes++;
	if ((bytes[0] & 0xf0) == 0x40)
		bytes++;
	if (bytes[0] != 0x0f)
		return OTHER;

	unsigned modrm_reg = bytes[2] >> 3 & 7;
	switch (bytes[1]) {
	case 0x00:
		return modrm_reg == 5 ? VERW : OTHER;
	case 0x05:
		return SYSCALL;
	case 0x20:
		return modrm_reg == 3 ? READ_CR3 : OTHER;
	case 0x22:
		return modrm_reg == 3 ? WRITE_CR3 : OTHER;
	case 0x30:
		return WRITE_MSR;
	default:
		return OTHER;
	}
}

enum instruction decode_arm64(const uint8_t *bytes)
{
	const uint32_t immediate_mask = 0xffff << 5;
	uint32_t word = word_at(bytes);

	switch (word & ~immediate_mask) {
	case 0xd4000001: /* svc #immediate */
		return SYSCALL;
	case 0xd280001f: /* movz xzr, #immediate */
		return marker((word & immediate_mask) >> 5);
	default:
		return OTHER;
	}
}
