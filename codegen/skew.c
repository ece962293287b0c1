#include "codegen/skew.h"

#include <math.h>

/* Solves lean * steps + phase[second] - phase[first] + distance >= 0 for all dependences, as longest paths. Phases
 * that still grow after as many rounds as there are stages lie on a cycle, and then the lean is too small. */
static bool solve_phases(Form *form, int axis, int direction, int unit, int lean)
{
    for (guint stage = 0; stage < form->stages->len; stage++)
        form->phase[stage][direction][axis] = 0;
    for (guint round = 0; round <= form->stages->len; round++) {
        bool grew = false;
        EACH (const Dependence, dependence, form->dependences) {
            int backwards = direction ? dependence->distance[axis] : -dependence->distance[axis];
            int least = form->phase[dependence->first->stage][direction][axis] +
                        unit * ((int)ceil((double)backwards / unit) - lean * dependence->steps);
            int *phase = &form->phase[dependence->second->stage][direction][axis];
            if (!dependence->far[axis] && least > *phase) {
                *phase = least;
                grew = true;
            }
        }
        if (!grew)
            return true;
    }
    return false;
}

static int least_lean(Form *form, int axis, int direction, int unit)
{
    int low = 0, high = 1;
    while (!solve_phases(form, axis, direction, unit, high)) {
        low = high + 1;
        high *= 2;
    }
    while (low < high) {
        int middle = (low + high) / 2;
        if (solve_phases(form, axis, direction, unit, middle))
            high = middle;
        else
            low = middle + 1;
    }
    solve_phases(form, axis, direction, unit, high);
    return high * unit;
}

void find_skew(const Stencil *stencil, Form *form, int lanes)
{
    for (int axis = 0; axis < stencil->axes; axis++)
        for (int direction = 0; direction <= stencil->periodic[axis]; direction++)
            form->lean[direction][axis] = least_lean(form, axis, direction, axis ? 1 : lanes);
}
