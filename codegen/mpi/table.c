#include "codegen/mpi/table.h"

#include "codegen/mpi/distribution.h"

static void emit_footprint(const Emitter *emitter, Writer *out, const patus_footprint *footprint, const char *name)
{
    Arena *arena = emitter->arena;
    const int axes = emitter->stencil->axes;
    line(out, "static const patus_tap %s_taps[] = {", name);
    for (const patus_tap *tap = footprint->taps; tap < footprint->taps + footprint->tap_count; tap++)
        line(out, "{%d, %d, %d, %d, %s},", tap->stage, tap->field, tap->level, tap->write,
             integers_text(arena, tap->offset, axes));
    line(out, "{0, 0, 0, 0, {0}},");
    line(out, "};");
    line(out, "static const int %s_fresh[] = %s;", name,
         integers_text(arena, footprint->fresh, (int)emitter->stencil->fields->len));
    line(out, "static const int %s_phases[][2][PATUS_MAX_AXES] = {", name);
    for (int stage = 0; stage < footprint->stage_count; stage++)
        line(out, "%s,", skew_text(emitter, footprint->phase[stage]));
    line(out, "{{0}, {0}},");
    line(out, "};");
    line(out, "static const patus_footprint %1$s = {%2$d, %3$d, %1$s_taps, %1$s_fresh, %4$s, %5$s, %1$s_phases};\n",
         name, footprint->stage_count, footprint->tap_count, integers_text(arena, footprint->wall, axes),
         skew_text(emitter, footprint->lean));
}

void emit_distribution(const Emitter *emitter, Writer *out)
{
    const Stencil *stencil = emitter->stencil;
    Arena *arena = emitter->arena;
    const patus_distribution *distribution = describe_distribution(emitter->kernel)->distribution;
    GString *steps = arena_string(arena), *obstacles = arena_string(arena), *sizes = arena_string(arena);
    for (int grouping = 0; grouping < GROUPINGS; grouping++) {
        const bool own = !grouping || distribution->steps[grouping] != distribution->steps[GROUPING_WRITTEN];
        const char *name = arena_printf(arena, "@footprint%d", own ? grouping : GROUPING_WRITTEN);
        if (own)
            emit_footprint(emitter, out, distribution->steps[grouping], name);
        list_add(steps, ", ", "&%s", name);
    }
    emit_footprint(emitter, out, distribution->initial, "@initial_footprint");
    for (int axis = 0; axis < stencil->axes; axis++)
        list_add(obstacles, ", ", "%s",
                 distribution->obstacles[axis] ? string_literal(arena, distribution->obstacles[axis]) : "NULL");
    EACH (const char, size, stencil->sizes)
        g_string_append_printf(sizes, "\"%s\", ", size);
    line(out, "static const int @whole_axes[] = %s;",
         integers_text(arena, distribution->whole, (int)stencil->grids->len));
    line(out, "static const char *const @size_names[] = {%sNULL};", sizes->str);
    line(out,
         "static const patus_distribution @distribution = {{%s}, &@initial_footprint, @whole_axes,\n    {%s}, "
         "@size_names, %ld, %ld};\n",
         steps->str, obstacles->str, distribution->longest_round, distribution->identity);
}
