/* The table that describes a kernel to the runtime (runtime/patus_kernel.h), and the functions in it. */
#include "codegen/gpu/device.h"

#include "codegen/mpi/table.h"
#include "codegen/opt/passes.h"

static gboolean same_region(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(Region)) == 0;
}

int box_place(Emitter *emitter, const Region *region)
{
    return list_place(emitter->boxes, region, same_region);
}

static const char *code_entry(Emitter *emitter, Writer *code, const Stage *stage, const Piece *piece)
{
    if (emitter->kernel->target->dialect)
        return arena_printf(emitter->arena, "NULL, NULL, %d", emit_sweep(emitter, code, stage, piece));
    bool blocked = stage->kind != STAGE_INITIAL && !piece_is_thin(emitter->stencil, piece);
    const char *name = emit_piece(emitter, code, stage, piece, blocked);
    return arena_printf(emitter->arena, "%s, %s%s, 0", name, blocked ? name : "NULL", blocked ? "_blocks" : "");
}

static const char *piece_entry(Emitter *emitter, Writer *code, const Stage *stage, const Piece *piece)
{
    Arena *arena = emitter->arena;
    const char *entry = code_entry(emitter, code, stage, piece);
    g_autofree int *writes = g_new0(int, 2 * piece->effects->len + 1);
    int count = 0;
    EACH (const Effect, effect, piece->effects)
        if (effect->cell) {
            writes[count++] = effect->cell->cell.field;
            writes[count++] = buffer_of(emitter->stencil, &effect->cell->cell);
        }
    return arena_printf(arena, "{%d, %d, (const int[])%s, %s, %d}", box_place(emitter, &piece->region), count / 2,
                        integers_text(arena, writes, count), entry, piece->reporting);
}

const char *skew_text(const Emitter *emitter, const int (*skew)[MAX_AXES])
{
    int axes = emitter->stencil->axes;
    return arena_printf(emitter->arena, "{%s, %s}", integers_text(emitter->arena, skew[0], axes),
                        integers_text(emitter->arena, skew[1], axes));
}

static void emit_form(Emitter *emitter, Writer *code, Writer *out, const Form *form, const char *name)
{
    line(out, "static const patus_form %s = {", name);
    line(out, ".stage_count = %u,", form->stages->len);
    if (form->stages->len)
        line(out, ".stages = (const patus_stage[]){");
    for (guint i = 0; i < form->stages->len; i++) {
        const Stage *stage = AT(form->stages, i);
        line(out, "{.piece_count = %u,%s", stage->pieces->len,
             stage->pieces->len ? " .pieces = (const patus_piece[]){" : "");
        EACH (const Piece, piece, stage->pieces)
            line(out, "%s,", piece_entry(emitter, code, stage, piece));
        line(out, "%s.phase = %s},", stage->pieces->len ? "}, " : "",
             skew_text(emitter, (const int(*)[MAX_AXES])form->phase[i]));
    }
    if (form->stages->len)
        line(out, "},");
    GString *overwrites = arena_string(emitter->arena);
    for (guint i = 0; i < emitter->stencil->fields->len; i++)
        list_add(overwrites, ", ", "%d", form->overwrites[i]);
    line(out, ".lean = %s,", skew_text(emitter, form->lean));
    line(out, ".overwrites = (const int[]){%s},", overwrites->str);
    line(out, "};");
    blank_line(out);
}

static const char *form_name(const Kernel *kernel, int grouping)
{
    static const char *const names[GROUPINGS] = {"@as_written", "@fused", "@split"};
    return names[kernel->forms[grouping] == kernel->forms[GROUPING_WRITTEN] ? GROUPING_WRITTEN : grouping];
}

void emit_forms(Emitter *emitter, Writer *code, Writer *tables)
{
    const Kernel *kernel = emitter->kernel;
    for (int grouping = 0; grouping < GROUPINGS; grouping++)
        if (grouping == GROUPING_WRITTEN || kernel->forms[grouping] != kernel->forms[GROUPING_WRITTEN])
            emit_form(emitter, code, tables, kernel->forms[grouping], form_name(kernel, grouping));
    emit_form(emitter, code, tables, kernel->initial, "@initial");
}

static Scalars begin_function(Emitter *emitter, Writer *out, const char *signature, const char *unused)
{
    line(out, "static %s", signature);
    line(out, "{");
    line(out, "%s;", unused);
    return scalars_new(emitter, out);
}

static void end_function(Writer *out, const char *result)
{
    line(out, "return %s;", result);
    line(out, "}");
    blank_line(out);
}

static void emit_box(Scalars *scalars, guint place, const Region *region)
{
    int axes = scalars->emitter->stencil->axes;
    GString *bounds = arena_string(scalars->emitter->arena);
    for (int i = 0; i < 2 * axes; i++)
        list_add(bounds, ", ", "%s", scalar_statement(scalars, (i % 2 ? region->high : region->low)[i / 2]));
    line(scalars->out, "const double bounds%u[] = {%s};", place, bounds->str);
    line(scalars->out, "boxes[%u] = patus_box_of(%d, bounds%u);", place, axes, place);
}

void emit_setup(Emitter *emitter, Writer *out)
{
    const Stencil *stencil = emitter->stencil;
    Scalars scalars =
        begin_function(emitter, out, "double @bounds(const double *sizes, patus_box *boxes)", "(void)sizes");
    emit_box(&scalars, 0, &stencil->domain);
    EACH (const Argument, grid, stencil->grids)
        emit_box(&scalars, 1 + grid->index, &grid->extents);
    end_function(out, scalar_statement(&scalars, stencil->steps));

    scalars = begin_function(
        emitter, out,
        "const char *@prepare(const double *sizes, const double *params, double *invariants, patus_box *boxes)",
        "(void)sizes, (void)params, (void)invariants, (void)boxes");
    for (guint i = 0; i < emitter->invariants->len; i++)
        line(out, "invariants[%u] = %s;", i, scalar_statement(&scalars, AT(emitter->invariants, i)));
    for (guint i = 0; i < emitter->boxes->len; i++)
        emit_box(&scalars, i, AT(emitter->boxes, i));
    EACH (const Requirement, requirement, stencil->requirements) {
        line(out, "if (%s)", scalar_statement(&scalars, requirement->violated));
        line(out, "    return %s;", string_literal(emitter->arena, requirement->message));
    }
    end_function(out, "NULL");

    if (!stencil->go_on)
        return;
    scalars = begin_function(
        emitter, out, "bool @go_on(const double *sizes, const double *params, const double *results, double step)",
        "(void)sizes, (void)params, (void)results, (void)step");
    end_function(out, scalar_statement(&scalars, stencil->go_on));
}

static void emit_offsets(const Emitter *emitter, Writer *out)
{
    const Stencil *stencil = emitter->stencil;
    Arena *arena = emitter->arena;
    const char *prefix = interface_prefix(stencil);
    line(out, ".memory_offset = offsetof(%s_grids, patus_memory),", prefix);
    line(out, ".grids = (const patus_grid[]){");
    EACH (const Argument, grid, stencil->grids) {
        const patus_storage storage = grid_storage(emitter->kernel, grid);
        line(out, "{{sizeof(%s), %d, %d}, offsetof(%s_grids, %s.layout)},", type_name(grid->type), storage.members,
             storage.run, prefix, member_name(stencil, grid->name));
    }
    line(out, "},");
    line(out, ".fields = (const patus_field[]){");
    EACH (const Field, field, stencil->fields) {
        const char *grid = member_name(stencil, field->grid->name);
        const char *element = element_subscripts(arena, &field->grid->shape, field->element);
        const Structure *structure = structure_of(emitter->kernel->layout, field->grid);
        line(out, "{%d, %d, %d, %d, offsetof(%s_grids, %s.level%s), offsetof(%s_grids, %s.newest%s), %d, %d},",
             field->grid->index, field->first_buffer, field_levels(field), field->written, prefix, grid, element,
             prefix, grid, element, structure_number(emitter->kernel, field->grid),
             structure ? members_before(structure, field->grid) + field->element : 0);
    }
    line(out, "},");
    if (!stencil->param_count)
        return;
    line(out, ".params = (const patus_param[]){");
    EACH (const Argument, param, stencil->params)
        for (int element = 0; element < param->shape.count; element++)
            line(out, "{sizeof(%s), offsetof(%s_params, %s%s)},", type_name(param->type), prefix,
                 member_name(stencil, param->name), element_subscripts(arena, &param->shape, element));
    line(out, "},");
}

static void emit_default(const Emitter *emitter, Writer *out, double points, const int *config)
{
    int values[MAX_CONFIG];
    for (int i = 0; i < config_length(emitter->kernel); i++)
        values[i] = config[runtime_config_index(emitter->kernel, i)];
    line(out, "{%.0f, (const int[])%s},", points,
         integers_text(emitter->arena, values, config_length(emitter->kernel)));
}

static void emit_defaults(const Emitter *emitter, Writer *out)
{
    const Kernel *kernel = emitter->kernel;
    line(out, ".default_count = %u, .defaults = (const patus_default[]){", kernel->smaller->len + 1);
    emit_default(emitter, out, 0, kernel->config);
    EACH (const SmallerDefault, entry, kernel->smaller)
        emit_default(emitter, out, MIN(entry->points, 1e15), entry->config);
    line(out, "},");
}

void emit_kernel_table(Emitter *emitter, Writer *out)
{
    const Kernel *kernel = emitter->kernel;
    const Stencil *stencil = emitter->stencil;
    Arena *arena = emitter->arena;
    GString *reducers = arena_string(arena), *blocks = arena_string(arena), *config = arena_string(arena),
            *periodic = arena_string(arena), *forms = arena_string(arena);
    EACH (const Argument, result, stencil->results)
        list_add(reducers, ", ", "%s", reducer_name(result));
    for (guint i = 0; i < kernel->blocks->len; i++)
        list_add(blocks, ", ", "%s", integers_text(arena, g_array_index(kernel->blocks, Block, i).size, 3));
    for (int i = 0; i < config_length(kernel); i++)
        list_add(config, ", ", "%s", tuned_macro(stencil, runtime_config_name(kernel, i)));
    for (int axis = 0; axis < stencil->axes; axis++)
        list_add(periodic, ", ", "%d", stencil->periodic[axis]);
    for (int grouping = 0; grouping < GROUPINGS; grouping++)
        list_add(forms, ", ", "&%s", form_name(kernel, grouping));

    if (kernel->distributed)
        emit_distribution(emitter, out);
    line(out, "%s const patus_kernel @this = {", kernel->mapping ? "PATUS_TABLE" : "static");
    line(out, ".axes = %d, .size_count = %u, .grid_count = %u, .field_count = %u, .param_count = %d,", stencil->axes,
         stencil->sizes->len, stencil->grids->len, stencil->fields->len, stencil->param_count);
    line(out, ".result_count = %u, .config_count = %d, .tunable_count = %d, .block_count = %u,", stencil->results->len,
         config_length(kernel) + 1, config_index(kernel, 0), kernel->blocks->len);
    emit_offsets(emitter, out);
    if (reducers->len)
        line(out, ".reducers = (const patus_reducer[]){%s},", reducers->str);
    line(out, ".blocks = (const int[][3]){%s},", blocks->str);
    line(out, ".config = (const int[]){0, %s},", config->str);
    if (kernel->smaller)
        emit_defaults(emitter, out);
    line(out, ".periodic = {%s}, .parallel = %d, .check_every = %d,", periodic->str, kernel->parallel,
         stencil->check_every);
    line(out, ".forms = {%s}, .initial = &@initial,", forms->str);
    line(out, ".bounds = @bounds, .prepare = @prepare, .go_on = %s, %s,", stencil->go_on ? "@go_on" : "NULL",
         kernel->mapping ? ".gpu = &@gpu" : ".traverse = @traverse");
    if (kernel->distributed)
        line(out, ".distribution = &@distribution,");
    line(out, "};");
    blank_line(out);
}
