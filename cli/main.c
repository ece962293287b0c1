#include "cli/commands.h"
#include "cli/options.h"
#include "dsl/suggest.h"

#include <stdio.h>
#include <string.h>

#define VERSION "0.1.0"

static const struct {
    const char *name, *usage, *purpose;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"run", "run FILE.stc [NAME=VALUE...]", "compile, validate and run once", command_run},
    {"tune", "tune FILE.stc NAME=VALUE...", "search, and leave the tuned kernel in the output folder", command_tune},
    {"check", "check FILE...", "report the errors in stencils and strategies", command_check},
    {"explain", "explain FILE.stc [NAME=VALUE...]", "show what the compiler sees and does", command_explain},
    {"report", "report FOLDER", "write a page that shows why the tuned kernel won", command_report},
    {"autotune", "autotune PROGRAM RANGE...", "tune any program", command_autotune},
    {"codegen", NULL, NULL, command_generate}, /* the original's spellings */
    {"codegen-x", NULL, NULL, command_generate},
};

static void print_usage(FILE *out)
{
    fputs("patus compiles stencils to fast, validated C, and tunes them.\n\nusage:\n"
          "  patus FILE.stc                         generate an output folder\n",
          out);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (commands[i].usage)
            fprintf(out, "  patus %-33s%s\n", commands[i].usage, commands[i].purpose);
    fputs("\n'patus COMMAND --help' and 'patus FILE.stc --help' list the options.\n", out);
}

static int dispatch(int argc, char **argv)
{
    const char *word = argc > 1 ? argv[1] : "";
    const char *names[G_N_ELEMENTS(commands) + 1] = {NULL};
    bool help = strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
    if (help || argc == 1) {
        print_usage(help ? stdout : stderr);
        return help ? EXIT_SUCCESS : EXIT_USAGE;
    }
    if (strcmp(word, "--version") == 0)
        return puts("patus " VERSION) < 0;
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (strcmp(word, names[i] = commands[i].name) == 0)
            return commands[i].run(argc - 1, argv + 1);
    if (*word == '-' || strpbrk(word, "./") || g_file_test(word, G_FILE_TEST_IS_REGULAR))
        return command_generate(argc, argv);
    const char *nearest = suggest_nearest(word, names);
    fprintf(stderr, "patus: error: unknown command '%s'; %s '%s'%s\n", word, nearest ? "did you mean" : "try",
            nearest ? nearest : "patus --help", nearest ? "?" : "");
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    int status = dispatch(argc, argv);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    fputs("patus: error: cannot write to standard output\n", stderr);
    return EXIT_FAILURE;
}
