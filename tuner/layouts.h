/* The layouts that are worth timing for a kernel. */
#pragma once

#include "codegen/kernel.h"

/* A list of Layout, the most promising first. Separate arrays are not among them. */
GPtrArray *candidate_layouts(const Kernel *kernel);
