#include "codegen/skew.h"

#include <math.h>

/* Phases are longest paths. Those that still grow after as many rounds as there are phases lie on a cycle, and then the
 * lean is too small. */
static bool solve_phases(const GArray *orders, int count, int lean, const int *floors, int *phases)
{
    for (int i = 0; i < count; i++)
        phases[i] = floors[i];
    for (int round = 0; round <= count; round++) {
        bool grew = false;
        for (guint i = 0; i < orders->len; i++) {
            const Order *order = &g_array_index(orders, Order, i);
            int least = phases[order->first] + order->least - lean * order->steps;
            grew |= least > phases[order->second];
            phases[order->second] = MAX(phases[order->second], least);
        }
        if (!grew)
            return true;
    }
    return false;
}

int solve_orders(const GArray *orders, int count, int *phases)
{
    g_autofree int *floors = g_memdup2(phases, count * sizeof *phases);
    int low = 0, high = 1;
    while (!solve_phases(orders, count, high, floors, phases)) {
        low = high + 1;
        high *= 2;
    }
    while (low < high) {
        int middle = (low + high) / 2;
        if (solve_phases(orders, count, middle, floors, phases))
            high = middle;
        else
            low = middle + 1;
    }
    solve_phases(orders, count, high, floors, phases);
    return high;
}

static void skew_axis(Form *form, int axis, int direction, int unit)
{
    g_autoptr(GArray) orders = g_array_new(false, false, sizeof(Order));
    g_autofree int *phases = g_new0(int, form->stages->len);
    EACH (const Dependence, dependence, form->dependences) {
        int backwards = direction ? dependence->distance[axis] : -dependence->distance[axis];
        Order order = {dependence->first->stage, dependence->second->stage, dependence->steps,
                       (int)ceil((double)backwards / unit)};
        if (!dependence->far[axis])
            g_array_append_val(orders, order);
    }
    form->lean[direction][axis] = unit * solve_orders(orders, (int)form->stages->len, phases);
    for (guint stage = 0; stage < form->stages->len; stage++)
        form->phase[stage][direction][axis] = unit * phases[stage];
}

void find_skew(const Stencil *stencil, Form *form, int lanes)
{
    for (int axis = 0; axis < stencil->axes; axis++)
        for (int direction = 0; direction <= stencil->periodic[axis]; direction++)
            skew_axis(form, axis, direction, axis ? 1 : lanes);
}

void find_skew_both_ways(const Stencil *stencil, Form *form)
{
    for (int i = 0; i < 2 * stencil->axes; i++)
        skew_axis(form, i / 2, i % 2, 1);
}
