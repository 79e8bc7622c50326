/* Each of these runs another command, and returns its exit status. */
#pragma once

int run_timed(char **command);
int run_marked(char **command);
int run_as_batch(char **command);
int run_opted_in(const char *mitigation, char **command);
int run_under_seccomp(char **command);
