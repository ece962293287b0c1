/* Puts the emitters' parts together into the files of an output folder. */
#include "codegen/emit/emitter.h"

#include "codegen/bindings/bindings.h"
#include "codegen/embedded.h"
#include "codegen/gpu/device.h"

const char *canonical_text(Arena *arena, Location text)
{
    Writer *out = writer_new(arena);
    int brackets = 0;
    for (const char *start = location_text(arena, text), *c = start; *c; c++) {
        brackets += (*c == '[' || *c == '(') - (*c == ']' || *c == ')');
        if (!c[1] || (!brackets &&
                      (*c == ';' || (*c == '{' && !memchr(start, '=', c - start)) || (*c == '}' && c - start <= 1)))) {
            start += *start == ' ';
            line(out, "%.*s", (int)(c + 1 - start), start);
            start = c + 1;
        }
    }
    return out->text->str;
}

const char *fingerprint(Arena *arena, Location text)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_auto(GStrv) words = g_strsplit(location_text(arena, text), " ", -1);
    for (char **word = words; *word; word++)
        g_checksum_update(checksum, (const guchar *)*word, -1);
    return arena_printf(arena, "%.16s", g_checksum_get_string(checksum));
}

/* kernel.c has these too, so that it still builds beside another kernel's kernel.h. */
static const char *declarations(Emitter *emitter)
{
    Writer *out = writer_new(emitter->arena);
    const char *prefix = interface_prefix(emitter->stencil);
    line(out, "#ifndef PATUS_KERNEL_%s\n#define PATUS_KERNEL_%s\n\n#include \"patus%s.h\"\n", prefix, prefix,
         emitter->kernel->distributed ? "_mpi" : "");
    line(out, "#ifdef __cplusplus\nextern \"C\" {\n#endif\n");
    emit_interface(emitter, out, false);
    emit_original(emitter, out, false);
    line(out, "\n#ifdef __cplusplus\n}\n#endif\n\n#endif");
    return out->text->str;
}

/* With `guarded`, as defaults for a tuned_params.h that lacks them; those have no pitches. */
static void emit_tuned_values(const Emitter *emitter, Writer *out, bool guarded)
{
    const Stencil *stencil = emitter->stencil;
    const Kernel *kernel = emitter->kernel;
    const char *format = guarded ? "#ifndef %1$s\n#define %1$s %2$ld\n#endif\n" : "#define %1$s %2$ld\n";
    for (int i = 0; i < config_length(emitter->kernel); i++)
        g_string_append_printf(out->text, format, tuned_macro(stencil, config_name(emitter->kernel, i)),
                               (long)kernel->config[i]);
    EACH (const Argument, grid, stencil->grids)
        for (int axis = 1; axis < stencil->axes && (guarded || kernel->pitches); axis++)
            g_string_append_printf(out->text, format, pitch_macro(stencil, grid, axis),
                                   guarded ? 0 : kernel->pitches[grid->index][axis]);
}

/* The runtime keeps its lists on the stack, so it is told the longest that any of the kernels needs. */
static const char *counts_text(const GPtrArray *emitters)
{
    static const char *const names[] = {"AXES",    "SIZES",      "GRIDS", "FIELDS", "BUFFERS", "PARAMS",
                                        "RESULTS", "INVARIANTS", "BOXES", "CONFIG", "ENTRIES"};
    Writer *out = writer_new(((const Emitter *)AT(emitters, 0))->arena);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        guint most = 1;
        EACH (const Emitter, emitter, emitters) {
            const Stencil *stencil = emitter->stencil;
            const guint counts[] = {stencil->axes,           stencil->sizes->len,
                                    stencil->grids->len,     stencil->fields->len,
                                    stencil->buffer_count,   stencil->param_count,
                                    stencil->results->len,   emitter->invariants->len,
                                    emitter->boxes->len,     config_length(emitter->kernel) + 1,
                                    emitter->bodies->len + 1};
            most = MAX(most, counts[i]);
        }
        line(out, "#define PATUS_%s %u", names[i], most);
    }
    return out->text->str;
}

static void emit_configuration(const GPtrArray *emitters, Writer *out)
{
    const Kernel *kernel = ((const Emitter *)AT(emitters, 0))->kernel;
    const Target *target = kernel->target;
    line(out, "%s#define PATUS_CPU_SUFFICES (%s)", counts_text(emitters), cpu_test(out->arena, target));
    if (kernel->distributed)
        line(out, "#define PATUS_MPI");
    if (target->dialect)
        line(out, "#define %s\n#include \"patus_original.h\"", target->isa);
    else
        line(out,
             "#define PATUS_WANTED %s\n#define PATUS_VECTOR_BYTES %d\n#include \"patus_target.h\"\n\n#include "
             "\"patus_body.h\"\n#include \"patus_run.h\"",
             target->isa, target->vector_bytes);
    if (kernel->distributed)
        line(out, "#include \"patus_ranks.h\"");
    line(out, "#include \"tuned_params.h\"\n");
    EACH (const Emitter, emitter, emitters)
        emit_tuned_values(emitter, out, true);
    blank_line(out);
}

static void undefine_users_names(const Stencil *stencil, Writer *out)
{
    comment(out, "In case the C library has a macro of the same name.");
    EACH (const Argument, argument, stencil->arguments)
        line(out, "#undef %s", member_name(stencil, argument->name));
    EACH (const char, size, stencil->sizes)
        line(out, "#undef %s", member_name(stencil, size));
    blank_line(out);
}

const char *own_name(const Emitter *emitter, const char *name)
{
    return arena_printf(emitter->arena, "patus_of_%s_%s", emitter->stencil->name, name);
}

const char *with_own_names(const Emitter *emitter, GString *text)
{
    g_auto(GStrv) parts = g_strsplit(text->str, "@", -1);
    return arena_own(emitter->arena, g_strjoinv(own_name(emitter, ""), parts), g_free);
}

/* One kernel's share of the file. What comes before them depends on all of these. */
typedef struct {
    Emitter *emitter;
    Writer *pieces, *column, *rest;
} Parts;

static Parts emit_parts(Emitter *emitter)
{
    const Mapping *mapping = emitter->kernel->mapping;
    Parts parts = {emitter, writer_new(emitter->arena), writer_new(emitter->arena), writer_new(emitter->arena)};
    emitter->members = member_writers(emitter);
    emit_forms(emitter, parts.pieces, parts.rest);
    if (mapping && mapping->stream)
        emit_column(emitter, parts.column);
    emit_setup(emitter, parts.rest);
    if (!mapping)
        emit_strategy(emitter, parts.rest);
    undefine_users_names(emitter->stencil, parts.rest);
    emit_kernel_table(emitter, parts.rest);
    line(parts.rest, "#ifndef PATUS_HARNESS_ONLY");
    emit_interface(emitter, parts.rest, true);
    emit_original(emitter, parts.rest, true);
    line(parts.rest, "#endif");
    return parts;
}

static const char *kernel_text(const GPtrArray *emitters, const char *declared)
{
    const Emitter *first = AT(emitters, 0);
    const Target *target = first->kernel->target;
    GPtrArray *all = arena_list(first->arena), *pieces = arena_list(first->arena);
    EACH (Emitter, emitter, emitters) {
        const Parts parts = emit_parts(emitter);
        APPEND(all, COPY(first->arena, &parts));
        APPEND(pieces, parts.pieces);
    }
    Writer *out = writer_new(first->arena);
    comment(out, "Generated by patus for %s. Build it with %s%s, and link with %s.", target->name,
            target->dialect ? target->dialect->compiler : "OpenMP", first->kernel->distributed ? " and MPI" : "",
            target_language(target)->libraries);
    line(out, "#ifndef _GNU_SOURCE\n#define _GNU_SOURCE\n#endif\n\n%s", declared);
    emit_configuration(emitters, out);
    if (target->dialect)
        emit_gpu_includes(first, out);
    else
        emit_vector_code(emitters, pieces, out);
    EACH (const Parts, parts, all)
        if (target->dialect)
            emit_gpu_program(parts->emitter, parts->pieces, parts->column, counts_text(emitters), out->text);
    EACH (const Parts, parts, all)
        g_string_append(out->text, with_own_names(parts->emitter, parts->rest->text));
    return out->text->str;
}

/* Where a file of the runtime goes in a folder, or NULL if that has no need of it. */
static const char *runtime_path(const char *path, const Kernel *kernel, const OutputOptions *options)
{
    const char *own = kernel->target->dialect ? "runtime/gpu/" : "runtime/cpu/", *name = strchr(path, '/') + 1;
    if (g_str_has_prefix(path, own))
        return path + strlen(own);
    if (g_str_has_prefix(path, "runtime/mpi/"))
        return kernel->distributed ? strchr(name, '/') + 1 : NULL;
    if (g_str_has_prefix(path, "runtime/harness/"))
        return options->benchmark ? name : NULL;
    return g_str_has_prefix(path, "runtime/") && !strchr(name, '/') ? name : NULL;
}

static void add_file(Arena *arena, GPtrArray *files, const char *path, const char *text)
{
    APPEND(files, COPY(arena, (&(OutputFile){path, text})));
}

GPtrArray *generate_files(const GPtrArray *kernels, const OutputOptions *options)
{
    const Kernel *kernel = AT(kernels, 0);
    const Stencil *stencil = kernel->stencil;
    Arena *arena = stencil->pool->arena;
    GPtrArray *emitters = arena_list(arena), *calls = arena_list(arena), *files = arena_list(arena);
    GString *declared = arena_string(arena);
    Writer *tuned = writer_new(arena);
    EACH (const Kernel, each, kernels) {
        Emitter emitter = {each,  each->stencil,    options, arena, arena_list(arena), arena_list(arena),
                           calls, arena_list(arena)};
        APPEND(emitters, COPY(arena, &emitter));
        g_string_append(declared, declarations(&emitter));
        comment(tuned, "Generated by patus: tuning values for '%s'. They change speed, never results.",
                each->stencil->name);
        emit_tuned_values(&emitter, tuned, false);
    }
    add_file(arena, files, options->kernel_file, kernel_text(emitters, declared->str));
    add_file(arena, files, "kernel.h",
             arena_printf(arena, "/* Generated by patus: how to call the kernel. */\n%s", declared->str));
    add_file(arena, files, "tuned_params.h", tuned->text->str);
    if (kernel->layout)
        add_file(arena, files, LAYOUT_FILE, kernel->layout->text);
    if (stencil->functions)
        add_file(arena, files, arena_printf(arena, "%s_functions.h", interface_prefix(stencil)),
                 stencil->functions->text);
    EACH (const Emitter, emitter, emitters)
        add_bindings(emitter, files);
    for (const EmbeddedFile *file = embedded_files; file->path; file++)
        if (runtime_path(file->path, kernel, options))
            add_file(arena, files, runtime_path(file->path, kernel, options), file->text);
    add_vector_layers(AT(emitters, 0), files);
    if (!options->benchmark)
        return files;
    add_file(arena, files, "harness/table.c", harness_table_text(AT(emitters, 0)));
    if (kernel->mapping)
        add_file(arena, files, arena_printf(arena, "harness/device%s", kernel->target->dialect->extension),
                 gpu_bridge_text(AT(emitters, 0)));
    add_file(arena, files, "Makefile", makefile_text(AT(emitters, 0)));
    add_file(arena, files, "source/stencil.stc", canonical_text(arena, stencil->text));
    if (!options->strategy_name)
        add_file(arena, files, "source/strategy.stg", canonical_text(arena, kernel->strategy->text));
    return files;
}
