/* The measurements that a journal lacks. They are taken by `patus explain` and `patus run` children, on the tuned
 * machine only, and kept in the folder with what they hold for. */
#pragma once

#include "tuner/child.h"
#include "tuner/report/history.h"

#define MEASUREMENTS_FILE "measurements.json"

typedef struct {
    const char *name;
    const json_t *result; /* what the child printed, or NULL */
    const char *problem;  /* why there is no result */
} Measurement;

typedef struct {
    Measurement *model; /* explains the winner */
    Measurement *winner;
    GPtrArray *steps;      /* of Measurement: from the plainest kernel to the winner */
    GPtrArray *scaling;    /* of Measurement: the winner on fewer and fewer threads; empty on a GPU */
    const char *hindrance; /* why some could not be tried here, or NULL */
} Measurements;

typedef struct {
    const char *patus;   /* the program to run */
    const char *scratch; /* a folder for temporary files */
    double seconds;      /* for all children together; with 0, only what is stored is used */
    const volatile sig_atomic_t *stop;
    void (*announce)(const char *name); /* called before each child */
} MeasureSettings;

/* Loads the stored measurements of a history that has a record, and takes and stores the missing ones if it may. */
Measurements *measure_winner(const History *history, const MeasureSettings *settings, Diagnostics *diag);
