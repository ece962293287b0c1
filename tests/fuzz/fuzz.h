/* What libFuzzer's targets share. `make fuzz` runs them. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Each target defines this: it takes one input, and aborts on a fault. The bytes are followed by a zero. */
void fuzz(const char *bytes, size_t size);

/* The path of a file in a scratch folder. */
const char *scratch_path(const char *name);
/* Writes such a file, and returns its path. */
const char *scratch_file(const char *name, const char *bytes, size_t size);
/* Runs a command on words that end with NULL. It must succeed, or else say why it did not. */
void try_command(int (*command)(int argc, char **argv), const char *const *words);
#define TRY(command, ...) try_command(command, (const char *const[]){"patus", __VA_ARGS__, NULL})
