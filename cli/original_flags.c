#include "cli/original_flags.h"

#include "dsl/suggest.h"

#include <string.h>

/* After the first two, they are accepted and have no effect: the compiler and the tuner decide these things. */
static const char *const switches[ORIGINAL_SWITCHES + 1] = {
    "create-initialization",
    "create-validation",
    "create-prefetching",
    "create-inline-asm",
    "use-native-simd-datatypes",
    "always-use-nonaligned-moves",
    "optimal-instruction-scheduling",
    "balance-binary-expressions",
};

static const struct {
    const char *name;
    char *arch;
} architectures[] = {
    {"x86_64", "generic"}, {"x86_64 SSE", "sse"}, {"x86_64 AVX", "avx"}, {"NVIDIA CUDA", "cuda"}, {"ARM_NEON", "neon"}};

void add_original_entries(GArray *entries, OriginalFlags *flags)
{
    const GOptionEntry rows[] = {
        {"compatibility", 0, 0, G_OPTION_ARG_FILENAME, &flags->compatibility,
         "the language that calls the original's interface", "C|Fortran"},
        {"kernel-file", 0, 0, G_OPTION_ARG_FILENAME, &flags->kernel_file, "in place of kernel.c", "NAME"},
        {"generate", 0, 0, G_OPTION_ARG_FILENAME, &flags->generate, "'kernel' leaves out the harness",
         "benchmark,kernel"},
        {"architecture", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &flags->architecture, NULL, NULL},
        {"stencil", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &flags->stencil, NULL, NULL},
        {"stencil2", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &flags->stencil2, NULL, NULL},
        {"validation-tolerance", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &flags->tolerance, NULL, NULL},
    };
    g_array_append_vals(entries, rows, G_N_ELEMENTS(rows));
    for (int i = 0; i < ORIGINAL_SWITCHES; i++)
        g_array_append_val(entries, ((GOptionEntry){switches[i], 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME,
                                                    &flags->switches[i], NULL, NULL}));
}

char *complete_original_flag(Arena *arena, char *word)
{
    return g_str_has_prefix(word, "--") && g_strv_contains(switches, word + 2) ? arena_printf(arena, "%s=yes", word)
                                                                               : word;
}

static bool apply_architecture(const char *text, Options *options, Diagnostics *diag)
{
    const char *comma = strrchr(text, ','), *start = comma ? comma + 1 : text;
    char *name =
        g_strstrip(arena_printf(diag->arena, "%.*s", (int)strlen(start) - 4 * g_str_has_suffix(start, " asm"), start));
    GPtrArray *names = arena_list(diag->arena);
    for (size_t i = 0; i < G_N_ELEMENTS(architectures); i++) {
        APPEND(names, architectures[i].name);
        if (strcmp(name, architectures[i].name) == 0)
            return (options->arch = architectures[i].arch);
    }
    return report_error(diag, NOWHERE, "unknown architecture '%s'%s", name, suggest_hint(diag->arena, name, names));
}

static bool apply_generate(const char *text, Options *options, Diagnostics *diag)
{
    g_auto(GStrv) words = g_strsplit(text, ",", -1);
    options->output.benchmark = false;
    for (char **word = words; *word; word++) {
        options->output.benchmark |= strcmp(*word, "benchmark") == 0;
        if (strcmp(*word, "benchmark") != 0 && strcmp(*word, "kernel") != 0)
            return report_error(diag, NOWHERE, "--generate takes 'benchmark' and 'kernel', not '%s'", *word);
    }
    return true;
}

/* The name goes into an #include and a Makefile, so it is kept plain. */
static bool apply_kernel_file(const char *name, Options *options, Diagnostics *diag)
{
    options->output.kernel_file = name;
    return g_regex_match_simple("^[A-Za-z0-9_][A-Za-z0-9_.+-]*\\z", name, G_REGEX_RAW, 0) ||
           report_error(diag, NOWHERE, "--kernel-file takes a name of letters, digits and '_.+-', not '%s'", name);
}

static bool apply_compatibility(const char *text, Options *options, Diagnostics *diag)
{
    options->fortran = g_ascii_strcasecmp(text, "Fortran") == 0;
    return options->fortran || g_ascii_strcasecmp(text, "C") == 0 || g_ascii_strcasecmp(text, "C/C++") == 0 ||
           report_error(diag, NOWHERE, "--compatibility is 'C' or 'Fortran', not '%s'", text);
}

static bool apply_tolerance(const char *text, Options *options, Diagnostics *diag)
{
    char *end;
    double tolerance = options->output.tolerance = g_ascii_strtod(text, &end);
    return (end != text && !*end && tolerance >= 0 && tolerance < 1) ||
           report_error(diag, NOWHERE, "--validation-tolerance takes a number from 0 to 1, not '%s'", text);
}

static bool apply_switches(const OriginalFlags *flags, Options *options, Diagnostics *diag)
{
    static const char *const yes[] = {"yes", "true", "on", "1", NULL}, *const no[] = {"no", "false", "off", "0", NULL};
    bool *const targets[] = {&options->output.initialization, &options->output.validation};
    for (size_t i = 0; i < G_N_ELEMENTS(targets); i++) {
        const char *value = flags->switches[i];
        if (value && !(*targets[i] = g_strv_contains(yes, value)) && !g_strv_contains(no, value))
            return report_error(diag, NOWHERE, "--%s takes 'yes' or 'no', not '%s'", switches[i], value);
    }
    return true;
}

bool apply_original_flags(const OriginalFlags *flags, Options *options, Diagnostics *diag)
{
    if (flags->stencil || flags->stencil2)
        g_ptr_array_insert(options->files, 0, flags->stencil2 ? flags->stencil2 : flags->stencil);
    return (!flags->architecture || apply_architecture(flags->architecture, options, diag)) &&
           (!flags->generate || apply_generate(flags->generate, options, diag)) &&
           (!flags->kernel_file || apply_kernel_file(flags->kernel_file, options, diag)) &&
           (!flags->compatibility || apply_compatibility(flags->compatibility, options, diag)) &&
           (!flags->tolerance || apply_tolerance(flags->tolerance, options, diag)) &&
           apply_switches(flags, options, diag);
}
