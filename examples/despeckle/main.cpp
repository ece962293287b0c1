// Speckle-reducing anisotropic diffusion with a kernel from patus.
#include "image.hpp"
#include "srad/kernel.h"

#include <memory>
#include <stdexcept>

static void require(patus_status status)
{
    if (status != PATUS_OK)
        throw std::runtime_error(patus_status_text(status));
}

static void despeckle(Image &image, long steps)
{
    const srad_sizes sizes{image.width, image.height};
    const srad_params params{speckle, decay, dt};
    srad_plan *created;
    require(srad_create(&created, &sizes, nullptr));
    const std::unique_ptr<srad_plan, void (*)(srad_plan *)> plan(created, srad_destroy);
    srad_grids grids;
    require(srad_allocate(plan.get(), &grids));
    const std::unique_ptr<srad_grids, void (*)(srad_grids *)> freed_at_return(&grids, srad_free);

    image.copy_to(grids.image.newest, grids.image.layout.pitch[1]);
    require(srad_run(plan.get(), &grids, &params, 1, steps, nullptr));
    image.copy_from(grids.image.newest, grids.image.layout.pitch[1]);
}

int main(int argc, char **argv)
{
    return filter_files(argc, argv, despeckle);
}
