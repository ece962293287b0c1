/* The clock that every start time, deadline and time limit of the tuner refers to. */
#pragma once

#include <glib.h>

/* Seconds since some fixed moment; it never runs backwards. */
static inline double clock_now(void)
{
    return (double)g_get_monotonic_time() / G_USEC_PER_SEC;
}
