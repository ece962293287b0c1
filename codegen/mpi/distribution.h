/* What the runtime of runtime/mpi/ needs to know of a stencil. */
#pragma once

#include "codegen/kernel.h"
#include "runtime/mpi/patus_choice.h"

/* As much of a kernel's table as planning takes, with its `distribution`. It lives in the kernel's arena. */
const patus_kernel *describe_distribution(const Kernel *kernel);
