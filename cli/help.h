/* What each command is for, as --help and as the man page. Both list the options of cli/options.c. */
#pragma once

#include "cli/options.h"

#include <stdio.h>

#define VERSION "0.1.0"

/* What a command takes beside options, such as "FILE...". */
const char *command_operands(Command command);
/* Prints a line for each command. */
void print_usage(FILE *out);
/* Prints one command's purpose, example and options. */
void print_help(Command command);
/* Prints the man page. */
void print_manual(void);
