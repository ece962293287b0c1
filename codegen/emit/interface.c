/* Our interface: create, run, destroy. Its functions only pass the typed structs on to the runtime. */
#include "codegen/emit/emitter.h"

#include "dsl/ir/print.h"

enum { CPU = 1, CUDA = 2, OPENCL = 4, GPU = CUDA | OPENCL, ALL = CPU | GPU };
enum { ONLY_ALONE = 8, ONLY_MPI = 16 };

#define CREATE_PURPOSE \
    "Makes a plan for some sizes; a NULL config is the tuned one. A plan never changes, so threads may share it."
#define CREATE_PARAMETERS "$_plan **plan, const $_sizes *sizes, const $_config *config"
#define RUN_PURPOSE                                                                                                   \
    "Takes up to `steps` steps, of which the first has t = `first_step`, counting from 1. It reorders each `level` "  \
    "so that the next call goes on from here, and sets `newest`. It allocates nothing and keeps no state. `results` " \
    "may be NULL."
#define RUN_PARAMETERS "const $_plan *plan, $_grids *grids, const $_params *params"
#define MPI_PARAMETERS CREATE_PARAMETERS ", MPI_Comm comm, const patus_mpi_share *share"
#define PLAN "(const patus_plan *)plan"

/* In each text, '$' stands for the stencil's name. */
static const struct {
    int targets;
    const char *purpose, *signature, *body;
} functions[] = {
    {ALL, "The tuned config, as a start for your own.", "$_config $_tuned_config(void)",
     "$_config config;\n    memcpy(&config, @this.config, sizeof config);\n    return config;"},
    {CPU, CREATE_PURPOSE, "patus_status $_create(" CREATE_PARAMETERS ")",
     "return patus_create(plan, &@this, sizes, config);"},
    {GPU, CREATE_PURPOSE " It is for the default device.", "patus_status $_create(" CREATE_PARAMETERS ")",
     "return patus_gpu_create(plan, &@this, sizes, config, NULL);"},
    {OPENCL, "The same, for the context and device of your own cl_command_queue.",
     "patus_status $_create_on(" CREATE_PARAMETERS ", void *queue)",
     "return patus_gpu_create(plan, &@this, sizes, config, queue);"},
    {OPENCL, "The cl_command_queue that a NULL stream stands for.", "void *$_queue(const $_plan *plan)",
     "return (" PLAN ")->program->device.stream;"},
    {ALL | ONLY_MPI,
     "The same for the ranks of a communicator, which all call this, and then initialise, run and destroy the plan "
     "together, one call at a time. Each gives its own share of the domain, or NULL to have one chosen. The grids of "
     "this "
     "plan are the rank's own cells with a halo of its neighbours', at the stencil's coordinates. A run overwrites "
     "that "
     "halo, even in a grid that is only read.",
     "patus_status $_mpi_create(" MPI_PARAMETERS ")",
     "return patus_mpi_create(plan, &@this, sizes, config, comm, share, NULL);"},
    {OPENCL | ONLY_MPI, "The same, on your own cl_command_queue.",
     "patus_status $_mpi_create_on(" MPI_PARAMETERS ", void *queue)",
     "return patus_mpi_create(plan, &@this, sizes, config, comm, share, queue);"},
    {ALL | ONLY_MPI, "The same, with the handle that Fortran or mpi4py's py2f has for the communicator.",
     "patus_status $_mpi_create_f(" CREATE_PARAMETERS ", int comm, const patus_mpi_share *share)",
     "return $_mpi_create(plan, sizes, config, patus_comm_of(comm), share);"},
    {GPU | ONLY_MPI, "Before any plan is made: gives the ranks of each node its devices in turn, as their default.",
     "patus_status $_mpi_pick_device(MPI_Comm comm)", "return patus_pick_device(comm);"},
    {GPU | ONLY_MPI, "The same, with a Fortran handle.", "patus_status $_mpi_pick_device_f(int comm)",
     "return patus_pick_device(patus_comm_of(comm));"},
    {ALL | ONLY_MPI, "This rank's share of the domain.", "patus_mpi_share $_mpi_share(const $_plan *plan)",
     "return patus_share_of(" PLAN ");"},
    {ALL | ONLY_MPI, "Why this thread's last distributed call failed, in the same words on all ranks; may be empty.",
     "const char *$_mpi_problem(void)", "return patus_team_problem;"},
    {ALL | ONLY_MPI, "Frees a plan, which may be NULL.", "void $_destroy($_plan *plan)",
     "patus_mpi_destroy((patus_plan *)plan);"},
    {CPU | ONLY_ALONE, "Frees a plan, which may be NULL.", "void $_destroy($_plan *plan)", "free(plan);"},
    {GPU | ONLY_ALONE, "Frees a plan, which may be NULL.", "void $_destroy($_plan *plan)",
     "patus_gpu_destroy((patus_plan *)plan);"},
    {ALL, "The step count that the stencil states.", "long $_steps(const $_plan *plan)", "return (" PLAN ")->steps;"},
    {ALL,
     "For your own arrays: clears `grids` and fills in the bounds and dense pitches. Then set every `level`, and any "
     "pitch that differs. Arrays may have any alignment.",
     "void $_describe(const $_plan *plan, $_grids *grids)", "patus_describe(" PLAN ", grids, false);"},
    {GPU,
     "For your own arrays on the device, once they are set: checks them, and allocates the workspace that a run needs.",
     "patus_status $_reserve(const $_plan *plan, $_grids *grids)", "return patus_reserve(" PLAN ", grids);"},
    {CPU,
     "For the fastest arrays: allocates every level, zeroed, padded, on huge pages and first touched by the threads.",
     "patus_status $_allocate(const $_plan *plan, $_grids *grids)", "return patus_allocate(" PLAN ", grids);"},
    {GPU, "For the fastest arrays: allocates every level on the device, zeroed and padded, and the workspace.",
     "patus_status $_allocate(const $_plan *plan, $_grids *grids)", "return patus_gpu_allocate(" PLAN ", grids);"},
    {ALL, "Copies a dense array with a grid's extents into one of its levels in the host's memory, under any layout.",
     "void $_pack(const patus_layout *layout, void *level, const void *dense)",
     "patus_move_dense(layout, level, (void *)dense, true);"},
    {ALL, "The reverse.", "void $_unpack(const patus_layout *layout, const void *level, void *dense)",
     "patus_move_dense(layout, (void *)level, dense, false);"},
    {CPU, "Frees what $_allocate gave.", "void $_free($_grids *grids)", "patus_free(&@this, grids);"},
    {GPU, "Frees what $_allocate or $_reserve gave.", "void $_free($_grids *grids)", "patus_gpu_free(&@this, grids);"},
    {GPU, "Copies host arrays, set up with $_describe, to the device, and waits. It skips each `level` that is NULL.",
     "patus_status $_upload(const $_plan *plan, const $_grids *host, const $_grids *device, void *stream)",
     "return patus_move_grids(" PLAN ", host, device, stream, true, true);"},
    {GPU, "The same, back to the host.",
     "patus_status $_download(const $_plan *plan, const $_grids *host, const $_grids *device, void *stream)",
     "return patus_move_grids(" PLAN ", host, device, stream, false, true);"},
    {CPU, "Runs the statements of `initial`.", "patus_status $_initialize(" RUN_PARAMETERS ")",
     "return patus_run(" PLAN ", grids, params, PATUS_INITIALIZE, 1, 1, NULL);"},
    {GPU, "Queues the statements of `initial` in a stream.",
     "patus_status $_initialize(" RUN_PARAMETERS ", void *stream)",
     "return patus_gpu_run(" PLAN ", grids, params, PATUS_INITIALIZE, 1, 1, NULL, stream);"},
    {CPU, RUN_PURPOSE " It opens its own parallel region.",
     "patus_status $_run(" RUN_PARAMETERS ", long first_step, long steps, $_results *results)",
     "return patus_run(" PLAN ", grids, params, PATUS_TUNED, first_step, steps, results);"},
    {GPU,
     RUN_PURPOSE " The work goes into `stream`, a cudaStream_t or cl_command_queue, and may not be done on return.",
     "patus_status $_run(" RUN_PARAMETERS ", long first_step, long steps, $_results *results, void *stream)",
     "return patus_gpu_run(" PLAN ", grids, params, PATUS_TUNED, first_step, steps, results, stream);"},
    {GPU, "What is known of the last failure on this thread, beyond its status; may be empty.",
     "const char *$_problem(void)", "return patus_device_problem;"},
};

static const char *named(const Emitter *emitter, const char *text)
{
    GString *copy = g_string_append(arena_string(emitter->arena), text);
    g_string_replace(copy, "$", interface_prefix(emitter->stencil), 0);
    return copy->str;
}

static const char *dimensions(Arena *arena, const Shape *shape)
{
    GString *text = arena_string(arena);
    for (int i = 0; i < shape->rank; i++)
        g_string_append_printf(text, "[%d]", shape->length[i]);
    return text->str;
}

static void end_struct(const Emitter *emitter, Writer *out, const char *name, bool empty)
{
    if (empty)
        line(out, "char none;");
    line(out, "} %s_%s;", interface_prefix(emitter->stencil), name);
    blank_line(out);
}

static const char *describe_levels(const Stencil *stencil, const Field *field)
{
    Arena *arena = stencil->pool->arena;
    if (field_levels(field) <= 1)
        return !field->used ? "not used" : !field->written ? "one level, only read" : "one level, updated in place";
    return arena_printf(arena, "levels t%+d .. t%+d, %s", field->oldest, field->newest,
                        field->written ? "of which the last is scratch, but for its halo" : "only read");
}

static void emit_grid_member(const Emitter *emitter, Writer *out, const Argument *grid)
{
    const Stencil *stencil = emitter->stencil;
    const char *elements = dimensions(emitter->arena, &grid->shape);
    int levels = 1;
    comment(out, "Extents %s.", region_text(stencil, &grid->extents));
    for (int element = 0; element < grid->shape.count; element++) {
        const Field *field = field_at(stencil, grid->first + element);
        comment(out, "%s: %s.", field_text(stencil, field), describe_levels(stencil, field));
        levels = MAX(levels, field_levels(field));
    }
    line(out, "struct {");
    line(out, "%s *level%s[%d], *newest%s;", type_name(grid->type), elements, levels, elements);
    line(out, "patus_layout layout;");
    line(out, "} %s;", member_name(stencil, grid->name));
}

static void emit_types(const Emitter *emitter, Writer *out)
{
    const Stencil *stencil = emitter->stencil;
    comment(out, "The domain is %s.", region_text(stencil, &stencil->domain));
    if (kernel_interleaves(emitter->kernel))
        comment(out, "These grids share their arrays: %s.", describe_layout(emitter->arena, emitter->kernel->layout));
    line(out, "typedef struct {");
    EACH (const char, size, stencil->sizes)
        line(out, "long %s;", member_name(stencil, size));
    end_struct(emitter, out, "sizes", !stencil->sizes->len);

    line(out, "typedef struct {");
    EACH (const Argument, param, stencil->params)
        line(out, "%s %s%s;", type_name(param->type), member_name(stencil, param->name),
             dimensions(emitter->arena, &param->shape));
    end_struct(emitter, out, "params", !stencil->params->len);

    comment(out, "Levels go from the oldest to the new one. Subscripts of arrays count from 0 here.%s",
            emitter->kernel->target->dialect == &opencl_dialect ? " On the device, each is a cl_mem, cast to its type."
                                                                : "");
    line(out, "typedef struct {");
    EACH (const Argument, grid, stencil->grids)
        emit_grid_member(emitter, out, grid);
    line(out, "void *patus_memory;");
    end_struct(emitter, out, "grids", false);

    line(out, "typedef struct {");
    line(out, "long %s; /* as taken */", own_member_name(stencil, "steps"));
    EACH (const Argument, result, stencil->results)
        line(out, "double %s;", member_name(stencil, result->name));
    if (stencil->go_on)
        line(out, "long %s; /* 1 if the call ended in a convergence test that said to stop */",
             own_member_name(stencil, "converged"));
    end_struct(emitter, out, "results", false);

    comment(out, "A config changes speed, never results.");
    line(out, "typedef struct {");
    line(out, "int threads; /* 0 leaves it to OpenMP */");
    for (int i = 0; i < config_length(emitter->kernel); i++)
        line(out, "int %s;", member_name(stencil, runtime_config_name(emitter->kernel, i)));
    end_struct(emitter, out, "config", false);
    line(out, "%s", named(emitter, "typedef struct $_plan $_plan;"));
    blank_line(out);
}

static void emit_index_function(const Emitter *emitter, Writer *out)
{
    GString *parameters = arena_string(emitter->arena), *terms = arena_string(emitter->arena);
    for (int axis = 0; axis < emitter->stencil->axes; axis++) {
        list_add(parameters, ", ", "long %c", AXIS_NAMES[axis]);
        list_add(terms, " + ", "(%c - layout->low[%d]) * layout->pitch[%d]", AXIS_NAMES[axis], axis, axis);
    }
    comment(out, "A cell's index in any level of a grid, for a layout whose pitches are filled in.");
    line(out, "PATUS_MAY_BE_UNUSED");
    line(out, "static inline long %s_index(const patus_layout *layout, %s)", interface_prefix(emitter->stencil),
         parameters->str);
    line(out, "{");
    line(out, "return %s%s;", terms->str,
         kernel_interleaves(emitter->kernel) ? " + patus_skipped(layout, x - layout->low[0])" : "");
    line(out, "}");
    blank_line(out);
}

static void emit_default_params(Emitter *emitter, Writer *out, bool define)
{
    const Stencil *stencil = emitter->stencil;
    const char *signature = named(emitter, "$_params $_default_params(const $_plan *plan)");
    if (!define) {
        comment(out, "Each param's default, or 0 if it has none.");
        line(out, "%s;", signature);
        return;
    }
    line(out, "%s", signature);
    line(out, "{");
    line(out, "const double *sizes = ((const patus_plan *)plan)->sizes;");
    line(out, "double params[PATUS_PARAMS] = {0};");
    line(out, "%s", named(emitter, "$_params defaults;"));
    line(out, "memset(&defaults, 0, sizeof defaults);");
    line(out, "(void)sizes, (void)params;");
    Scalars scalars = scalars_new(emitter, out);
    EACH (const Argument, param, stencil->params)
        for (int element = 0; param->defaults && element < param->shape.count; element++)
            line(out, "params[%d] = defaults.%s%s = %s;", param->first + element, member_name(stencil, param->name),
                 element_subscripts(emitter->arena, &param->shape, element),
                 scalar_statement(&scalars, param->defaults[element]));
    line(out, "return defaults;");
    line(out, "}");
}

void emit_interface(Emitter *emitter, Writer *out, bool define)
{
    if (!define) {
        emit_types(emitter, out);
        emit_index_function(emitter, out);
    }
    const Dialect *dialect = emitter->kernel->target->dialect;
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        if (!(functions[i].targets & (!dialect                   ? CPU
                                      : dialect == &cuda_dialect ? CUDA
                                                                 : OPENCL)) ||
            functions[i].targets & (emitter->kernel->distributed ? ONLY_ALONE : ONLY_MPI))
            continue;
        if (define)
            line(out, "%s\n{\n    %s\n}", named(emitter, functions[i].signature), named(emitter, functions[i].body));
        else
            comment(out, "%s", named(emitter, functions[i].purpose));
        if (!define)
            line(out, "%s;", named(emitter, functions[i].signature));
        blank_line(out);
    }
    emit_default_params(emitter, out, define);
    blank_line(out);
}
