/* From text to checked IR. */
#pragma once

#include "dsl/ir/strategy.h"
#include "dsl/syntax/syntax.h"

/* Checks one NODE_STENCIL, which may call the functions of a C header. Returns NULL after reporting its errors. */
Stencil *check_stencil(Diagnostics *diag, const Node *node, const Source *functions);
/* Parses and checks a strategy for a stencil. Returns NULL after reporting its errors. */
Strategy *check_strategy(Diagnostics *diag, const Source *source, Stencil *stencil);
