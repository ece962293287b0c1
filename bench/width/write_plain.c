/* Prints any stencil as the OpenMP loops that one would write by hand: a loop nest for each box of each stage, with the
 * expressions as the source has them. The argument is the stencil's file. */
#include "codegen/emit/emitter.h"
#include "codegen/opt/passes.h"
#include "dsl/check/check.h"

#include <stdio.h>

static const char *cell_text(Scalars *scalars, const Expr *load)
{
    const Stencil *stencil = scalars->emitter->stencil;
    const Cell *cell = &load->cell;
    const int grid = field_at(stencil, cell->field)->grid->index;
    GString *index = arena_string(scalars->emitter->arena);
    list_add(index, "", "origin%d", grid);
    for (int axis = 0; axis < stencil->axes; axis++) {
        if (cell->fixed[axis])
            list_add(index, " + ", "((long)%s %+d)", scalar_text(scalars, cell->fixed[axis]), cell->offset[axis]);
        else
            list_add(index, " + ", "(%c %+d)", AXIS_NAMES[axis], cell->offset[axis]);
        if (axis)
            g_string_append_printf(index, " * pitch%d_%d", grid, axis);
    }
    return arena_printf(scalars->emitter->arena, "b%d[%s]", buffer_of(stencil, cell), index->str);
}

static void write_arrays(const Stencil *stencil, Writer *out)
{
    EACH (const Field, field, stencil->fields)
        for (int buffer = field->first_buffer; buffer < field->first_buffer + field_levels(field); buffer++)
            line(out, "%1$s *restrict const b%2$d = buffers[%2$d];", type_name(field->grid->type), buffer);
    EACH (const Argument, grid, stencil->grids) {
        line(out, "const long origin%1$d = patus_offset(&layouts[%1$d], (const long[PATUS_MAX_AXES]){0});",
             grid->index);
        for (int axis = 1; axis < stencil->axes; axis++)
            line(out, "const long pitch%1$d_%2$d = layouts[%1$d].pitch[%2$d];", grid->index, axis);
    }
}

static void write_body(Scalars *scalars, const Piece *piece)
{
    const Stencil *stencil = scalars->emitter->stencil;
    for (guint i = 0; i < piece->effects->len; i++) {
        const Expr *value = ((const Effect *)AT(piece->effects, i))->value;
        const char *text = scalar_statement(scalars, value);
        line(scalars->out, "const %s value%u = %s;", type_name(value->type), i, text);
    }
    for (guint i = 0; i < piece->effects->len; i++) {
        const Effect *effect = AT(piece->effects, i);
        const Reducer reducer = effect->cell ? 0 : ((const Argument *)AT(stencil->results, effect->result))->reducer;
        static const char *const folds[] = {"total%1$d += value%2$u;",
                                            "total%1$d = value%2$u < total%1$d ? value%2$u : total%1$d;",
                                            "total%1$d = value%2$u > total%1$d ? value%2$u : total%1$d;"};
        if (effect->cell)
            line(scalars->out, "%s = value%u;", cell_text(scalars, effect->cell), i);
        else
            line(scalars->out, folds[reducer], effect->result, i);
    }
}

static void write_piece(Emitter *emitter, Writer *out, const Piece *piece, const char *reductions)
{
    const Stencil *stencil = emitter->stencil;
    Scalars scalars = scalars_new(emitter, out);
    scalars.leaf = cell_text;
    line(out, "{");
    GString *bounds = arena_string(emitter->arena);
    for (int i = 0; i < 2 * stencil->axes; i++)
        list_add(bounds, ", ", "%s",
                 scalar_statement(&scalars, (i % 2 ? piece->region.high : piece->region.low)[i / 2]));
    line(out, "const patus_box box = patus_box_of(%d, (const double[]){%s});", stencil->axes, bounds->str);
    g_autoptr(GPtrArray) invariants = find_hoisted(piece->effects, RATE_CALL);
    EACH (const Expr, value, invariants)
        scalar_variable(&scalars, value, NULL, scalar_statement(&scalars, value));
    for (int axis = stencil->axes; axis-- > 0;)
        line(out, "const long low%1$d = box.low[%1$d], end%1$d = box.end[%1$d];", axis);
    line(out, "#pragma omp parallel for collapse(%d) if (patus_volume(&box) > 1000)%s", MAX(stencil->axes - 1, 1),
         reductions);
    for (int axis = stencil->axes; axis-- > 0;) {
        if (axis == 0 && stencil->axes > 1)
            line(out, "#pragma omp simd%s", reductions);
        line(out, "for (long %1$c = low%2$d; %1$c < end%2$d; %1$c++)%3$s", AXIS_NAMES[axis], axis, axis ? "" : " {");
    }
    write_body(&scalars, piece);
    line(out, "}");
    EACH (const Effect, effect, piece->effects)
        if (effect->cell)
            line(out, "wrap(%d, b%d, &box);", effect->cell->cell.field, buffer_of(stencil, &effect->cell->cell));
    line(out, "}");
}

static void write_defaults(Emitter *emitter, Writer *out)
{
    Scalars scalars = scalars_new(emitter, out);
    line(out, "#include \"plain.h\"\n\ndouble plain_params[%d];\n", emitter->stencil->param_count + 1);
    line(out, "void plain_set_params(const double *sizes)");
    line(out, "{");
    line(out, "double *params = plain_params;");
    EACH (const Argument, param, emitter->stencil->params)
        for (int i = 0; i < param->shape.count; i++)
            line(out, "params[%d] = %s;", param->first + i,
                 param->defaults ? scalar_statement(&scalars, param->defaults[i]) : "0.1");
    line(out, "}");
}

static void write_step(Emitter *emitter, Writer *out)
{
    static const char *const operators[] = {"+", "min", "max"};
    const Stencil *stencil = emitter->stencil;
    GString *reductions = arena_string(emitter->arena);
    line(out, "void plain_step(void *const *buffers, const patus_layout *layouts, const double *sizes, double step, "
              "double *results)");
    line(out, "{");
    line(out, "const double *params = plain_params;");
    write_arrays(stencil, out);
    EACH (const Argument, result, stencil->results) {
        line(out, "double total%d = patus_identity(%s);", result->index, reducer_name(result));
        g_string_append_printf(reductions, " reduction(%s : total%d)", operators[result->reducer], result->index);
    }
    EACH (const Stage, stage, stencil->stages)
        EACH (const Piece, piece, stage->pieces)
            write_piece(emitter, out, piece, reductions->str);
    EACH (const Argument, result, stencil->results)
        line(out, "results[%1$d] = total%1$d;", result->index);
    line(out, "}");
}

int main(int argc, char **argv)
{
    Arena *arena = arena_new();
    Diagnostics *diag = diagnostics_new(arena);
    const Source *source = argc == 2 ? source_read(diag, argv[1]) : NULL;
    const Node *file = source ? parse_stencils(diag, (Location){source, 0, source->length}) : NULL;
    const Stencil *stencil = file ? check_stencil(diag, CHILD(file, 0), NULL) : NULL;
    Writer *out = writer_new(arena);
    Emitter emitter = {.stencil = stencil, .arena = arena};
    if (stencil) {
        write_defaults(&emitter, out);
        write_step(&emitter, out);
    }
    fputs(out->text->str, stdout);
    fputs(diag->text->str, stderr);
    arena_free(arena);
    return !stencil;
}
