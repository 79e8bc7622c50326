#pragma once

/* Runs the kind of program that `name` stands for. Returns 2 if there is none. */
int run_awkward(const char *name);
