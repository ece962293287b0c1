/* Users' names as C names. Inside a kernel they get a prefix; in its interface they stay, unless C or C++ has them. */
#pragma once

#include "codegen/kernel.h"

/* The name of a member or a parameter: with underscores added until it is neither reserved nor another user's name. */
const char *member_name(const Stencil *stencil, const char *name);
/* The name of a member that patus adds, which gives way to an argument of that name. */
const char *own_member_name(const Stencil *stencil, const char *name);
/* What the interface's names start with. */
const char *interface_prefix(const Stencil *stencil);
/* The original's function for a stencil: its name, with an underscore added if the C library has that too. */
const char *original_symbol(const Stencil *stencil);
/* A macro of tuned_params.h, such as WAVE_CB_X. */
const char *tuned_macro(const Stencil *stencil, const char *name);
/* The macro for a grid's pitch along an axis. */
const char *pitch_macro(const Stencil *stencil, const Argument *grid, int axis);
/* The names of a config in the order that the runtime wants: `unroll` and `grouping` first. */
const char *runtime_config_name(const Kernel *kernel, int index);
/* Where that value is in a Kernel's config. */
int runtime_config_index(const Kernel *kernel, int index);
/* An element's place in an array, such as "[0][2]", counting from 0; "" for a scalar. */
const char *element_subscripts(Arena *arena, const Shape *shape, int element);
