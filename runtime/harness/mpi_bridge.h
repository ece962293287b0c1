/* Included after a distributed kernel: the harness's way to the other ranks. Only the first prints. */
bool harness_begin(harness_bench *bench, int *argc, char ***argv)
{
    int provided;
    MPI_Init_thread(argc, argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &bench->rank);
    if (!harness_agree(bench, bench->rank == 0 || freopen("/dev/null", "w", stdout) ||
                                  harness_fail(bench, "cannot open /dev/null")))
        return false;
#ifdef PATUS_DRIVER_H
    return harness_succeeded(bench, patus_pick_device(MPI_COMM_WORLD), patus_team_problem);
#else
    return true;
#endif
}

/* A launcher kills all ranks as soon as one fails, so none ends before the first has said why. */
void harness_end(void)
{
    patus_leave_team(&harness_own_plan);
    fflush(NULL);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
}

bool harness_agree(harness_bench *bench, bool succeeded)
{
    const patus_status status = patus_note_problem(succeeded ? PATUS_OK : PATUS_MPI_FAILED, bench->problem);
    return harness_succeeded(bench, patus_agree(MPI_COMM_WORLD, status, NULL), patus_team_problem);
}

double harness_mean(double value)
{
    int size;
    double sum = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Reduce(&value, &sum, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    MPI_Bcast(&sum, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    return sum / size;
}

double harness_most(double value)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return value;
}

void harness_broadcast(char *text, size_t bytes)
{
    MPI_Bcast(text, (int)bytes, MPI_CHAR, 0, MPI_COMM_WORLD);
}

/* Grids that were allocated for other extents or pitches are freed. */
static bool harness_make_plan(harness_bench *bench, patus_plan *plan)
{
    static patus_box boxes[1 + PATUS_GRIDS], own[1 + PATUS_GRIDS];
    static long pitches[PATUS_GRIDS][PATUS_MAX_AXES];
    patus_leave_team(plan);
    patus_status status = patus_note_problem(patus_plan_init(plan, harness.kernel, bench->sizes, bench->config), NULL);
    status = patus_join_team(plan, status, harness.kernel, MPI_COMM_WORLD, NULL);
    if (!harness_succeeded(bench, status, patus_team_problem))
        return false;
    const patus_team *team = plan->team;
    const patus_box points = patus_own_points(&team->cuts, &team->place, 0);
    const bool moved = memcmp(boxes + 1, plan->boxes + 1, sizeof boxes - sizeof *boxes) != 0 ||
                       memcmp(own, &points, sizeof points) != 0 || memcmp(pitches, team->pitches, sizeof pitches) != 0;
    if (harness_on_any_rank(moved) && bench->grids) {
        patus_free(harness.kernel, bench->grids);
        free(bench->grids);
        free(bench->packed_params);
        bench->grids = bench->packed_params = NULL;
    }
    memcpy(pitches, team->pitches, sizeof pitches);
    memcpy(boxes, plan->boxes, sizeof boxes);
    boxes[0] = team->boxes[0];
    own[0] = points;
    for (int grid = 0; grid < harness.kernel->grid_count; grid++)
        own[1 + grid] = patus_held_cells(&team->cuts, &team->place, grid, 0);
    bench->boxes = boxes;
    bench->wholes = team->boxes;
    bench->own = own;
    return true;
}

/* A run fails on all ranks or on none, but what the harness does round it may fail on one. */
static bool harness_ran(harness_bench *bench, patus_status status, const char *problem)
{
    return harness_agree(
        bench,
        harness_succeeded(bench, status, harness_own_plan.run && *patus_team_problem ? patus_team_problem : problem));
}
