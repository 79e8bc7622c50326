/* Stands in for a service's own code between two requests, which evicts the kernel's. */
#include <err.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include "work.h"

#define LINE_BYTES 64
#define MAX_LINES 32768

/* It runs the last so many lines. Each loads a line of data, and takes a branch to the next. */
static unsigned char *code, *data;

static void generate(void)
{
	static const unsigned char line[] = {
		0x8b, 0x07,		       /* mov (%rdi), %eax */
		0x48, 0x83, 0xc7, LINE_BYTES,  /* add $LINE_BYTES, %rdi */
		0x75, LINE_BYTES - 8,	       /* jnz to the next line */
	};
	size_t bytes = (MAX_LINES + 1) * LINE_BYTES;

	code = mmap(NULL, 2 * bytes, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS,
		    -1, 0);
	if (code == MAP_FAILED)
		err(1, "cannot map the code that evicts");
	data = code + bytes;
	memset(code, 0xc3, 2 * bytes);
	for (int index = 0; index < MAX_LINES; index++)
		memcpy(code + index * LINE_BYTES, line, sizeof(line));
}

void evict(unsigned int lines)
{
	if (lines > MAX_LINES)
		errx(1, "at most %d lines can be evicted", MAX_LINES);
	if (!code)
		generate();
	((void (*)(unsigned char *))(code + (MAX_LINES - lines) * LINE_BYTES))(data);
}
