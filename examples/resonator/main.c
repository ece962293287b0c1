/* The resonator with a kernel from patus, which stops every few steps for the probe. */
#include "model.h"
#include "resonator/kernel.h"

#include <stdio.h>
#include <stdlib.h>

static void require(patus_status status)
{
    if (status != PATUS_OK) {
        fprintf(stderr, "resonator: %s\n", patus_status_text(status));
        exit(EXIT_FAILURE);
    }
}

static Field field_of(float *cells, const patus_layout *layout)
{
    return (Field){cells, layout->pitch[1], layout->pitch[2]};
}

int main(int argc, char **argv)
{
    const Model model = read_arguments(argc, argv);
    const resonator_params params = {.courant = model.courant,
                                     .width = model.width,
                                     .sx = (float)model.antenna[0],
                                     .sy = (float)model.antenna[1],
                                     .sz = (float)model.antenna[2]};
    resonator_plan *plan;
    resonator_grids grids;
    require(resonator_create(&plan, &(resonator_sizes){.nx = model.nx, .ny = model.ny, .nz = model.nz}, NULL));
    require(resonator_allocate(plan, &grids));
    fill_gain(&model, field_of(grids.gain.newest, &grids.gain.layout));

    for (long step = 0; step < model.steps; step += STEPS_BETWEEN) {
        require(resonator_run(plan, &grids, &params, step + 1, STEPS_BETWEEN, NULL));
        print_probe(&model, step + STEPS_BETWEEN, field_of(grids.ez.newest, &grids.ez.layout));
    }
    print_plane(&model, field_of(grids.ez.newest, &grids.ez.layout));
    resonator_free(&grids);
    resonator_destroy(plan);
    return EXIT_SUCCESS;
}
