/* The distributed part of a kernel's table, as C. */
#pragma once

#include "codegen/emit/emitter.h"

/* Writes "@distribution". */
void emit_distribution(const Emitter *emitter, Writer *out);
