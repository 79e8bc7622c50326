/* Two callers of unequal cost, built with frame pointers: callers ROUNDS [light|heavy]
 * With a name in place of the rounds, it is one of the awkward programs. */
#include <ctype.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "awkward.h"

static int zero_device;

__attribute__((noinline)) static void light(void)
{
	for (int call = 0; call < 50; call++)
		getppid();
}

__attribute__((noinline)) static void heavy(void)
{
	char buffer[64];

	for (int call = 0; call < 100; call++)
		if (read(zero_device, buffer, sizeof(buffer)) < 0)
			exit(1);
}

int main(int argc, char **argv)
{
	int does_light = argc < 3 || strcmp(argv[2], "light") == 0;
	int does_heavy = argc < 3 || strcmp(argv[2], "heavy") == 0;

	if (argc < 2)
		return 2;
	if (!isdigit(argv[1][0]))
		return run_awkward(argv[1]);
	zero_device = open("/dev/zero", O_RDONLY);
	for (long round = atol(argv[1]); round > 0; round--) {
		if (does_light)
			light();
		if (does_heavy)
			heavy();
	}
	return 0;
}
