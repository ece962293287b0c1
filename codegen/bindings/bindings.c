#include "codegen/bindings/bindings.h"

#include "codegen/bindings/binding.h"

#define SHARED_FORTRAN "patus_binding.f90"

static gboolean has_path(const void *file, const void *path)
{
    return strcmp(((const OutputFile *)file)->path, path) == 0;
}

void add_bindings(const Emitter *emitter, GPtrArray *files)
{
    Arena *arena = emitter->arena;
    const Binding binding = describe_binding(emitter, files);
    const OutputFile added[] = {
        {SHARED_FORTRAN, fortran_shared_text(arena)},
        {arena_printf(arena, "%s.f90", binding.module), fortran_text(&binding)},
        {arena_printf(arena, "%s.py", binding.module), python_text(&binding)},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(added); i++)
        if (!g_ptr_array_find_with_equal_func(files, added[i].path, has_path, NULL))
            APPEND(files, COPY(arena, &added[i]));
}

const char *binding_rules(const Emitter *emitter)
{
    return runtime_text(emitter->arena, "bindings/rules.mk")->str;
}
