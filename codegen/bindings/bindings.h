/* A kernel's bindings for other languages, generated from the same description as its C interface. */
#pragma once

#include "codegen/emit/emitter.h"

/* Appends the bindings of one kernel to a list of OutputFile. */
void add_bindings(const Emitter *emitter, GPtrArray *files);
/* The rules that the folder's Makefile needs for them. */
const char *binding_rules(const Emitter *emitter);
