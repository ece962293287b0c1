/* How far each stage of a time tile must lean. */
#pragma once

#include "codegen/kernel.h"

/* Fills in a form's leans and phases: the least under which no dependence points backwards along any axis. Along x
 * they are whole vectors of `lanes` points, which keeps stores aligned. Far dependences do not count. */
void find_skew(const Stencil *stencil, Form *form, int lanes);
