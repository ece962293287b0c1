#include "cli/commands.h"
#include "cli/help.h"
#include "dsl/suggest.h"

#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"run", command_run},
    {"tune", command_tune},
    {"check", command_check},
    {"explain", command_explain},
    {"report", command_report},
    {"autotune", command_autotune},
    {"codegen", command_generate}, /* the original's spellings */
    {"codegen-x", command_generate},
};

static int dispatch(int argc, char **argv)
{
    const char *word = argc > 1 ? argv[1] : "";
    const char *names[G_N_ELEMENTS(commands) + 1] = {NULL};
    bool help = strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
    if (strcmp(word, "help") == 0 && argc > 2 && *argv[2] != '-')
        return dispatch(3, (char *[]){argv[0], argv[2], "--help", NULL});
    if (help || argc == 1) {
        print_usage(help ? stdout : stderr);
        return help ? EXIT_SUCCESS : EXIT_USAGE;
    }
    if (strcmp(word, "--version") == 0)
        return puts("patus " VERSION) < 0;
    if (strcmp(word, "--manual") == 0) {
        print_manual();
        return EXIT_SUCCESS;
    }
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
