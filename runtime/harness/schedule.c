/* The second check: the strategy gives the same bits as the simplest schedule, halos included.
 *
 * Both runs start from the same made-up values and are compared by hash, so the check needs no second copy of the
 * grids. */
#include "harness.h"

#include <string.h>

enum { MOST_BUFFERS = 4096, REMEMBERED = 8 };

typedef struct {
    long asked, steps; /* fewer steps than were asked for, if that many leave no numbers */
    int family, allocation;
    double finite, varied;
    long steps_taken;
    double results[HARNESS_MOST];
    uint64_t hashes[MOST_BUFFERS];
} outcome;

static bool run_and_digest(harness_bench *bench, patus_mode mode, outcome *out)
{
    const patus_kernel *kernel = harness.kernel;
    if (!harness_fill(bench, out->family) || !harness_run(bench, mode, out->steps) || !harness_move_all(bench, false))
        return false;
    out->steps_taken = bench->results.steps;
    memcpy(out->results, bench->results.values, sizeof out->results);
    int written = 0, damaged = -1;
    harness_spoil_halos(bench);
    out->finite = out->varied = 0;
    for (int i = 0; i < kernel->field_count; i++) {
        const patus_field *field = &kernel->fields[i];
        for (int level = 0; level < field->levels; level++) {
            harness_digest digest = harness_digest_of(bench, i, level);
            damaged = digest.guards_intact || damaged >= 0 ? damaged : field->grid;
            out->hashes[field->first_buffer + level] = digest.hash;
            if (field->written && level == patus_kept_levels(field) - 1) {
                out->finite += digest.finite;
                out->varied += digest.varied;
                written++;
            }
        }
    }
    out->finite = harness_mean(written ? out->finite / written : 1);
    out->varied = harness_mean(written ? out->varied / written : 1);
    return harness_agree(bench, damaged < 0 || harness_fail(bench, "schedule: the kernel wrote outside '%s'",
                                                            harness.grids[damaged].name));
}

/* NaNs, infinities and flat grids are equal under any schedule, so they prove nothing. This looks for inputs that leave
 * numbers, and failing that, for fewer steps that do. */
static bool find_reference(harness_bench *bench, long steps, outcome *best)
{
    static outcome trial;
    best->finite = best->varied = 0;
    for (; steps > 0 && best->finite < 0.5; steps /= 2)
        for (int family = 0; family < HARNESS_FAMILIES && !(best->finite > 0.9 && best->varied > 0.05); family++) {
            trial.steps = steps;
            trial.family = family;
            if (!run_and_digest(bench, PATUS_SIMPLEST, &trial))
                return false;
            if (trial.finite * (0.05 + patus_min(trial.varied, 0.05)) >
                best->finite * (0.05 + patus_min(best->varied, 0.05)))
                *best = trial;
        }
    return best->finite > 0 ||
           harness_fail(bench, "schedule: the stencil gives only NaN or infinity, whatever its inputs");
}

static bool same_outcome(harness_bench *bench, const outcome *wanted, const outcome *got)
{
    const patus_kernel *kernel = harness.kernel;
    if (got->steps_taken != wanted->steps_taken)
        return harness_fail(bench, "schedule: the run stopped after %ld steps, not %ld", got->steps_taken,
                            wanted->steps_taken);
    for (const patus_field *field = kernel->fields; field < kernel->fields + kernel->field_count; field++)
        if (memcmp(got->hashes + field->first_buffer, wanted->hashes + field->first_buffer,
                   (size_t)field->levels * sizeof(uint64_t)) != 0)
            return harness_fail(bench, "schedule: after %ld steps, '%s' differs from what the simplest schedule gives",
                                got->steps_taken, harness.grids[field->grid].name);
    for (int i = 0; i < kernel->result_count; i++)
        if (isfinite(wanted->results[i]) &&
            !(fabs(got->results[i] - wanted->results[i]) <= 1e-12 * fabs(wanted->results[i])))
            return harness_fail(bench, "schedule: '%s' is %.17g, but %.17g under the simplest schedule",
                                harness.result_names[i], got->results[i], wanted->results[i]);
    return true;
}

bool harness_check_schedule(harness_bench *bench, long steps)
{
    static outcome references[REMEMBERED], candidate; /* the tuner checks many configs against each */
    if (steps == 0)
        return true;
    outcome *reference = references;
    while (reference < references + REMEMBERED - 1 && reference->asked && reference->asked != steps)
        reference++;
    if (reference->asked != steps || reference->allocation != bench->allocations) {
        reference->asked = 0;
        if (!find_reference(bench, steps, reference))
            return false;
        reference->asked = steps;
        reference->allocation = bench->allocations;
    }
    candidate.steps = reference->steps;
    candidate.family = reference->family;
    return run_and_digest(bench, PATUS_TUNED, &candidate) &&
           harness_agree(bench, same_outcome(bench, reference, &candidate));
}
