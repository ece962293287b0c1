/* How far each stage of a time tile must lean. */
#pragma once

#include "codegen/kernel.h"

/* Demands that lean * steps + phase[second] - phase[first] >= least. With no steps, `first` is less than `second`. */
typedef struct {
    int first, second, steps, least;
} Order;

/* Returns the least lean that meets all orders, and raises `count` phases by as little as that takes. */
int solve_orders(const GArray *orders, int count, int *phases);

/* Fills in a form's leans and phases: the least under which no dependence points backwards along any axis. Along x
 * they are whole vectors of `lanes` points, which keeps stores aligned. Far dependences do not count. */
void find_skew(const Stencil *stencil, Form *form, int lanes);
/* The same in both directions along every axis, and in single points. */
void find_skew_both_ways(const Stencil *stencil, Form *form);
