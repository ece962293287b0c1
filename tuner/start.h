/* Where a search starts, which is also the default when nobody tunes. */
#pragma once

#include "tuner/kernel_space.h"

/* Moves a space's start to the point that the model of the problem's machine likes best; false if none is valid. */
bool choose_start(Space *space, const Problem *problem);
