/* The original PATUS's flags, in terms of ours. */
#pragma once

#include "cli/options.h"

enum { ORIGINAL_SWITCHES = 8 };

typedef struct {
    char *architecture, *stencil, *stencil2, *generate, *kernel_file, *compatibility, *tolerance;
    char *switches[ORIGINAL_SWITCHES];
} OriginalFlags;

/* Appends their GOptionEntry rows. */
void add_original_entries(GArray *entries, OriginalFlags *flags);
/* A switch with no value means yes, and does not take the next word; any other word stays as it is. */
char *complete_original_flag(Arena *arena, char *word);
bool apply_original_flags(const OriginalFlags *flags, Options *options, Diagnostics *diag);
