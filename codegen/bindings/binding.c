#include "codegen/bindings/binding.h"

#include "codegen/embedded.h"
#include "codegen/emit/names.h"
#include "runtime/patus.h"

#define MODULE_SUFFIX "_kernel"
#define WORDS(bytes) ((int)((bytes) / sizeof(long)))

G_STATIC_ASSERT(sizeof(long) == sizeof(void *));

/* Leaves room for a grid's name within Fortran's 63 characters. */
enum { LONGEST_PREFIX = 32 };

const char *struct_name(StructKind kind)
{
    return (const char *const[]){"sizes", "params", "results", "config"}[kind];
}

ScalarKind scalar_kind(Type type)
{
    return type == TYPE_FLOAT ? SCALAR_FLOAT : SCALAR_DOUBLE;
}

int field_word(const Binding *binding, const Field *field)
{
    const GridWords *words = &binding->grids[field->grid->index];
    return words->first + field->element * words->levels;
}

int newest_level(const Field *field)
{
    return field_levels(field) - 1 - field_rotates(field);
}

GString *runtime_text(Arena *arena, const char *path)
{
    return g_string_append(arena_string(arena), embedded_text(arena_printf(arena, "runtime/%s", path)));
}

/* C cannot list an enum's names, so they are read from its text. */
GPtrArray *status_constants(Arena *arena)
{
    const char *header = runtime_text(arena, "patus.h")->str, *end = strstr(header, "} patus_status;");
    const char *start = g_strrstr_len(header, end - header, "{");
    g_autoptr(GRegex) enumerator = g_regex_new("^ +(PATUS_\\w+)", G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    GPtrArray *constants = arena_list(arena);
    for (g_regex_match_full(enumerator, start, end - start, 0, 0, &match, NULL); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        Constant status = {arena_own(arena, g_match_info_fetch(match, 1), g_free), constants->len,
                           patus_status_text((patus_status)constants->len)};
        APPEND(constants, COPY(arena, &status));
    }
    return constants;
}

GPtrArray *layout_constants(Arena *arena)
{
    static const Constant members[] = {{"low", WORDS(offsetof(patus_layout, low))},
                                       {"high", WORDS(offsetof(patus_layout, high))},
                                       {"pitch", WORDS(offsetof(patus_layout, pitch))},
                                       {"turn", WORDS(offsetof(patus_layout, run))}};
    GPtrArray *constants = arena_list(arena);
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++)
        APPEND(constants, &members[i]);
    return constants;
}

static gboolean same_but_for_case(const void *a, const void *b)
{
    return g_ascii_strcasecmp(a, b) == 0;
}

const char *fortran_name(Arena *arena, GPtrArray *taken, const char *wanted, int limit)
{
    const char *legal = arena_printf(arena, "%s%s", g_ascii_isalpha(*wanted) ? "" : "x", wanted);
    const char *name = arena_printf(arena, "%.*s", limit, legal);
    for (int number = 2; g_ptr_array_find_with_equal_func(taken, name, same_but_for_case, NULL); number++) {
        const char *suffix = arena_printf(arena, "_%d", number);
        name = arena_printf(arena, "%.*s%s", limit - (int)strlen(suffix), legal, suffix);
    }
    APPEND(taken, name);
    return name;
}

static const char *choose_prefix(Arena *arena, const Stencil *stencil, const GPtrArray *files)
{
    static const char ending[] = MODULE_SUFFIX ".py";
    GPtrArray *taken = arena_list(arena);
    EACH (const OutputFile, file, files)
        if (g_str_has_suffix(file->path, ending))
            APPEND(taken, arena_printf(arena, "%.*s", (int)(strlen(file->path) - strlen(ending)), file->path));
    return fortran_name(arena, taken, interface_prefix(stencil), LONGEST_PREFIX);
}

static Member *add_member(Binding *binding, StructKind to, const char *name, ScalarKind kind)
{
    Member *member = COPY(binding->arena, (&(Member){name, kind, {.count = 1}, to == STRUCT_SIZES}));
    APPEND(binding->structs[to], member);
    return member;
}

static void describe_structs(Binding *binding, const Kernel *kernel)
{
    const Stencil *stencil = binding->stencil;
    for (int kind = 0; kind < STRUCTS; kind++)
        binding->structs[kind] = arena_list(binding->arena);
    EACH (const char, size, stencil->sizes)
        add_member(binding, STRUCT_SIZES, size, SCALAR_LONG);
    EACH (const Argument, param, stencil->params) {
        Member *member = add_member(binding, STRUCT_PARAMS, param->name, scalar_kind(param->type));
        member->shape = param->shape;
        member->required = !param->defaults;
    }
    add_member(binding, STRUCT_RESULTS, own_member_name(stencil, "steps"), SCALAR_LONG);
    EACH (const Argument, result, stencil->results)
        add_member(binding, STRUCT_RESULTS, result->name, SCALAR_DOUBLE);
    if (stencil->go_on)
        add_member(binding, STRUCT_RESULTS, own_member_name(stencil, "converged"), SCALAR_LONG);
    add_member(binding, STRUCT_CONFIG, "threads", SCALAR_INT);
    for (int i = 0; i < config_length(kernel); i++)
        add_member(binding, STRUCT_CONFIG, runtime_config_name(kernel, i), SCALAR_INT);
}

/* Each grid is `level`, `newest` and `layout`, and `patus_memory` ends the struct. */
static void describe_grids(Binding *binding)
{
    const Stencil *stencil = binding->stencil;
    binding->grids = arena_alloc(binding->arena, stencil->grids->len * sizeof(GridWords));
    EACH (const Argument, grid, stencil->grids) {
        int levels = 1;
        for (int element = 0; element < grid->shape.count; element++)
            levels = MAX(levels, field_levels(field_at(stencil, grid->first + element)));
        int layout = binding->words + grid->shape.count * (levels + 1);
        binding->grids[grid->index] = (GridWords){binding->words, layout, levels};
        binding->words = layout + WORDS(sizeof(patus_layout));
    }
    binding->words++;
}

Binding describe_binding(const Emitter *emitter, const GPtrArray *files)
{
    const char *prefix = choose_prefix(emitter->arena, emitter->stencil, files);
    Binding binding = {emitter->stencil, emitter->kernel->target,
                       emitter->arena,   arena_printf(emitter->arena, "%s" MODULE_SUFFIX, prefix),
                       prefix,           .distributed = emitter->kernel->distributed};
    describe_structs(&binding, emitter->kernel);
    describe_grids(&binding);
    return binding;
}
