/* The original's interface: wrappers that fill in our structs. */
#include "codegen/emit/emitter.h"

#include "codegen/signature.h"

typedef struct {
    const Emitter *emitter;
    bool define, initialize, parm;
    GPtrArray *names;
    GString *parameters;
} Wrapper;

/* A declaration keeps the user's name; a definition, which sees the C library's macros, puts a prefix to it. */
static const char *add_parameter(Wrapper *wrapper, const char *type, int pointers, const char *name)
{
    const Emitter *emitter = wrapper->emitter;
    bool by_reference = emitter->stencil->fortran && !pointers;
    name = wrapper->define ? arena_printf(emitter->arena, "arg_%s", name) : member_name(emitter->stencil, name);
    for (guint known = wrapper->names->len; list_place(wrapper->names, name, g_str_equal) < (int)known;)
        name = arena_printf(emitter->arena, "%s_", name);
    list_add(wrapper->parameters, ", ", "%s %.*s%s", type, pointers + by_reference, "**", name);
    return by_reference ? arena_printf(emitter->arena, "*%s", name) : name;
}

static void add_slot(Wrapper *wrapper, const Slot *slot, Writer *before, Writer *after)
{
    const Stencil *stencil = wrapper->emitter->stencil;
    if (slot->kind == SLOT_SIZE) {
        line(before, "sizes.%s = %s;", member_name(stencil, slot->name), add_parameter(wrapper, "int", 0, slot->name));
        return;
    }
    const char *type = type_name(slot->argument->type), *member = member_name(stencil, slot->argument->name);
    const char *element = element_subscripts(wrapper->emitter->arena, &slot->argument->shape, slot->element);
    const char *name = add_parameter(wrapper, type, slot->kind == SLOT_OUT ? 2 : slot->kind != SLOT_PARAM, slot->name);
    if (slot->kind == SLOT_LEVEL)
        line(before, "grids.%s.level%s[%d] = %s;", member, element, slot->level - slot->field->oldest, name);
    else if (slot->kind == SLOT_PARAM)
        line(before, "params.%s%s = %s;", member, element, name);
    else if (slot->kind == SLOT_OUT)
        line(after, "if (%s)\n        *%s = grids.%s.newest%s;", name, name, member, element);
    else if (wrapper->initialize)
        line(after, "(void)%s;", name);
    else
        line(after, "if (%s)\n        *%s = (%s)results.%s;", name, name, type, member);
}

static const char *symbol(const Wrapper *wrapper)
{
    const Stencil *stencil = wrapper->emitter->stencil;
    Arena *arena = wrapper->emitter->arena;
    bool bare = !wrapper->initialize && !wrapper->parm && !stencil->fortran;
    const char *name = arena_printf(arena, "%s%s%s%s", wrapper->initialize ? "initialize_" : "",
                                    bare ? original_symbol(stencil) : interface_prefix(stencil),
                                    wrapper->parm ? "_parm" : "", stencil->fortran ? "_" : "");
    return stencil->fortran ? arena_own(arena, g_ascii_strdown(name, -1), g_free) : name;
}

static void emit_wrapper(Wrapper wrapper, Writer *out)
{
    const Emitter *emitter = wrapper.emitter;
    const Kernel *kernel = emitter->kernel;
    const Stencil *stencil = emitter->stencil;
    const char *prefix = interface_prefix(stencil);
    Writer *before = writer_new(emitter->arena), *after = writer_new(emitter->arena);
    before->depth = after->depth = 1;
    wrapper.names = arena_list(emitter->arena);
    wrapper.parameters = arena_string(emitter->arena);
    const GPtrArray *slots = original_signature(stencil, !wrapper.initialize && !stencil->fortran);
    EACH (const Slot, slot, slots)
        add_slot(&wrapper, slot, before, after);
    int tuned = config_index(kernel, CONFIG_UNROLL) + (!wrapper.initialize && kernel->blocks->len > 1);
    for (int i = 0; wrapper.parm && i < tuned; i++)
        line(before, "config.%s = %s;", member_name(stencil, config_name(kernel, i)),
             add_parameter(&wrapper, "int", 0, config_name(kernel, i)));

    line(out, "void %s(%s)%s", symbol(&wrapper), wrapper.parameters->str, wrapper.define ? "" : ";");
    if (!wrapper.define)
        return;
    line(out, "{");
    line(out, "%s_sizes sizes = {0};", prefix);
    line(out, "%s_params params;", prefix);
    line(out, "%s_grids grids;", prefix);
    line(out, "%s_results results;", prefix);
    line(out, "%s_config config = %s_tuned_config();", prefix, prefix);
    line(out, "memset(&params, 0, sizeof params);");
    line(out, "memset(&grids, 0, sizeof grids);");
    g_string_append(out->text, before->text->str);
    line(out, "patus_run_original(\"%s\", &@this, &sizes, &config, &grids, &params, %s, &results);", stencil->name,
         wrapper.initialize ? "PATUS_INITIALIZE" : "PATUS_ROTATING");
    g_string_append(out->text, after->text->str);
    line(out, "patus_leave_original();");
    line(out, "}");
    blank_line(out);
}

void emit_original(const Emitter *emitter, Writer *out, bool define)
{
    if (kernel_interleaves(emitter->kernel))
        return; /* its arrays are separate */
    if (!define)
        comment(out,
                "The original PATUS's interface, on dense arrays. Call it from serial code, or from every thread of a "
                "parallel region. The levels rotate after each step. An error ends the program with a message.");
    for (int initialize = 0; initialize <= emitter->options->initialization; initialize++)
        for (int parm = 0; parm < 2; parm++)
            emit_wrapper((Wrapper){emitter, define, initialize, parm, NULL, NULL}, out);
}
