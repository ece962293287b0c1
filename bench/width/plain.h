/* Between the loops that write_plain.c prints and the program that times them. */
#pragma once

#include "patus_box.h"
#include "patus_scalar.h"

extern double plain_params[];
void plain_set_params(const double *sizes);
void plain_step(void *const *buffers, const patus_layout *layouts, const double *sizes, double step, double *results);
/* Copies what was written to the halos of periodic axes. */
void wrap(int field, void *buffer, const patus_box *box);
