#include "tuner/build.h"

#include "tuner/clock.h"

#include <string.h>

static void remove_scratch(void *folder)
{
    remove_folder(folder);
    g_free(folder);
}

bool add_words(GPtrArray *words, const char *variable, const char *otherwise, Diagnostics *diag)
{
    const char *text = variable ? g_getenv(variable) : NULL;
    text = text && text[strspn(text, " \t\n")] ? text : otherwise;
    char **parsed = NULL;
    g_autoptr(GError) error = NULL;
    if (text && *text && !g_shell_parse_argv(text, NULL, &parsed, &error))
        return report_error(diag, NOWHERE, "$%s: %s", variable, error->message);
    for (char **word = arena_own(diag->arena, parsed, (GDestroyNotify)g_strfreev); word && *word; word++)
        APPEND(words, *word);
    return true;
}

static void *command(Arena *arena, const GPtrArray *compiler, const GPtrArray *rest)
{
    GPtrArray *words = arena_list(arena);
    g_ptr_array_extend(words, (GPtrArray *)compiler, NULL, NULL);
    g_ptr_array_extend(words, (GPtrArray *)rest, NULL, NULL);
    APPEND(words, NULL);
    return words->pdata;
}

static bool compiler_words(GPtrArray *words, const Dialect *language, Diagnostics *diag)
{
    if (!add_words(words, language->variable, language->compiler, diag))
        return false;
    if (strchr(AT(words, 0), '/'))
        AT(words, 0) = arena_own(diag->arena, g_canonicalize_filename(AT(words, 0), NULL), g_free);
    APPEND(words, "-DPATUS_HARNESS_ONLY");
    return add_words(words, NULL, language->flags, diag) && add_words(words, NULL, language->openmp, diag) &&
           add_words(words, language->flags_variable, NULL, diag);
}

const char *build_harness(const Kernel *kernel, const OutputOptions *options, bool variants, int jobs,
                          double time_limit, const volatile sig_atomic_t *stop, Diagnostics *diag)
{
    Arena *arena = diag->arena;
    const Dialect *language = kernel_language(kernel);
    double deadline = clock_now() + time_limit;
    GError *error = NULL;
    const char *folder = arena_own(arena, g_dir_make_tmp("patus-XXXXXX", &error), remove_scratch);
    if (!folder) {
        report_gerror(diag, error);
        return NULL;
    }
    const GPtrArray *files = generate_files(&(GPtrArray){(void **)&kernel, 1}, options);
    GPtrArray *compiler = arena_list(arena), *compiles = arena_list(arena), *link = arena_list(arena);
    if (!write_folder(folder, files, diag) || !compiler_words(compiler, language, diag) ||
        !add_words(compiler, NULL, variants ? language->variant_flags : NULL, diag))
        return NULL;
    if (kernel->stencil->functions) { /* for the headers that the user's own includes */
        g_autofree char *header = g_canonicalize_filename(kernel->stencil->functions->name, NULL);
        APPEND(compiler, "-I");
        APPEND(compiler, arena_own(arena, g_path_get_dirname(header), g_free));
    }
    for (guint i = files->len; i-- > 0;) { /* the kernel's table takes longest, and is last */
        const char *path = ((const OutputFile *)AT(files, i))->path;
        if (!g_str_has_prefix(path, "harness/") || g_str_has_suffix(path, ".h"))
            continue;
        const char *words[] = {"-c", path, "-o", arena_printf(arena, "%s.o", path)};
        APPEND(compiles, command(arena, compiler, &(GPtrArray){(void **)words, G_N_ELEMENTS(words)}));
        APPEND(link, words[3]);
    }
    add_words(link, NULL, language->libraries, diag);
    add_words(link, NULL, variants ? language->variant_libraries : NULL, diag);
    APPEND(link, "-o");
    APPEND(link, "bench");
    const ChildOptions where = {.folder = folder, .stop = stop};
    if (child_run_all(compiles, MAX(jobs, 2), &where, time_limit, &error) &&
        child_run(command(arena, compiler, link), &where, deadline - clock_now(), NULL, &error))
        return arena_printf(arena, "%s/bench", folder);
    report_error(diag, NOWHERE, "cannot compile the kernel: %s", error->message);
    g_error_free(error);
    return NULL;
}
