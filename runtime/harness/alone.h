/* What stands in for mpi_bridge.h in a harness of one process. */
bool harness_begin(harness_bench *bench, int *argc, char ***argv)
{
    (void)bench, (void)argc, (void)argv;
    return true;
}

void harness_end(void)
{
}

bool harness_agree(harness_bench *bench, bool succeeded)
{
    (void)bench;
    return succeeded;
}

double harness_mean(double value)
{
    return value;
}

double harness_most(double value)
{
    return value;
}

void harness_broadcast(char *text, size_t bytes)
{
    (void)text, (void)bytes;
}

static bool harness_make_plan(harness_bench *bench, patus_plan *plan)
{
    static patus_box own[1 + PATUS_GRIDS];
    const patus_status status = patus_plan_init(plan, harness.kernel, bench->sizes, bench->config);
    memcpy(own, plan->boxes, sizeof own);
    for (int axis = 0; axis < harness.kernel->axes; axis++) {
        own[0].low[axis] = -PATUS_FAR;
        own[0].end[axis] = PATUS_FAR;
    }
    bench->wholes = bench->boxes = plan->boxes;
    bench->own = own;
    return harness_succeeded(bench, status, NULL);
}

static bool harness_ran(harness_bench *bench, patus_status status, const char *problem)
{
    return harness_succeeded(bench, status, problem);
}
