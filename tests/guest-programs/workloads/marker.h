/* Two instructions that do nothing, and between which the emulator's plugin counts. */
#pragma once

#define MARKER_BEGIN 0x6d01
#define MARKER_END 0x6d02

#if defined(__x86_64__)
#define EMIT_MARKER(marker) __asm__ volatile("nopl %c0(%%rax)" : : "i"(marker) : "memory")
#elif defined(__aarch64__)
#define EMIT_MARKER(marker) __asm__ volatile("movz xzr, %0" : : "i"(marker) : "memory")
#endif
