#include "cli/help.h"

#include <string.h>

#define PURPOSE "compiles stencils to fast, validated C or CUDA, and tunes them"

typedef struct {
    Command command;
    const char *name, *operands, *purpose, *details, *example;
} Topic;

static const Topic topics[] = {
    {FOR_GENERATE, "patus", "FILE.stc [NAME=VALUE...]", "generate an output folder",
     "Writes a kernel to link into C, C++, Fortran or Python. Sizes, if given, are the ones that it is fastest for.",
     "patus stencils/heat3d.stc --outdir heat"},
    {FOR_RUN, "patus run", "FILE.stc [NAME=VALUE...]", "compile, validate and run once",
     "Compiles, validates and runs a stencil once. NAME is a size, a param or a tuning parameter.",
     "patus run stencils/heat2d.stc nx=300 ny=200 --out u=result.npy"},
    {FOR_TUNE, "patus tune", "FILE.stc NAME=VALUE...", "search, and leave the tuned kernel in the output folder",
     "Searches for the fastest kernel at these sizes, and leaves it in the output folder with its record.",
     "patus tune stencils/wave13.stc nx=512 ny=512 nz=512 --budget 2m --outdir wave"},
    {FOR_CHECK, "patus check", "FILE...", "report the errors in stencils and strategies",
     "Reports every error in stencils (.stc) and strategies (.stg), and writes nothing.",
     "patus check stencils/wave13.stc"},
    {FOR_EXPLAIN, "patus explain", "FILE.stc [NAME=VALUE...]", "show what the compiler sees and does",
     "Shows a stencil's footprint, costs, dependences and loops, and the speed that this machine should allow.",
     "patus explain stencils/iso25.stc nx=400 ny=400 nz=400"},
    {FOR_REPORT, "patus report", "FOLDER", "write a page that shows why the tuned kernel won",
     "Writes FOLDER/report.html from what 'patus tune' left there. It needs gnuplot.\n"
     "On the machine that tuned, it first times the winner and plainer kernels.",
     "patus report wave --budget 2m"},
    {FOR_AUTOTUNE, "patus autotune", "PROGRAM RANGE...", "tune any program",
     "Runs PROGRAM with one value from each RANGE, and finds the values with the lowest cost.\n"
     "The cost is the last line of its output that is only a number; a non-zero exit fails the trial.\n\n"
     "  RANGE          N, a,b,c or start:[[*]step:]end; $0 is the first parameter\n"
     "  RANGE!         search the other parameters for each of these values\n"
     "  @NAME=RANGE    write the best value to tuned_params.h, beside PROGRAM\n"
     "  CCONSTRAINT    a condition such as 'C$2<=$1'; here $1 is the first parameter\n"
     "  -mMETHOD       the same as --method",
     "patus autotune ./program '@BLOCK=8:*2:256' 1:4 'C$1*$2<=256' --budget 20"},
    {0},
};

static const Topic *topic_of(Command command)
{
    const Topic *topic = topics;
    while (topic->command != command)
        topic++;
    return topic;
}

const char *command_operands(Command command)
{
    return topic_of(command)->operands;
}

void print_usage(FILE *out)
{
    fputs("patus " PURPOSE ".\n\nusage:\n", out);
    for (const Topic *topic = topics; topic->name; topic++)
        fprintf(out, "  %s %-*s%s\n", topic->name, 40 - (int)strlen(topic->name), topic->operands, topic->purpose);
    fputs("\n'patus COMMAND --help' and 'patus FILE.stc --help' give an example and the options.\n"
          "'patus --manual' prints the man page, and 'patus --version' the version.\n",
          out);
}

static const char *option_text(Arena *arena, const GOptionEntry *option)
{
    const char *value = option->arg_description;
    return arena_printf(arena, "--%s%s%s", option->long_name, value ? " " : "", value ? value : "");
}

/* The completion script reads this layout. */
void print_help(Command command)
{
    g_autoptr(Arena) arena = arena_new();
    const Topic *topic = topic_of(command);
    printf("usage: %s %s [OPTION...]\n\n%s\n\nexample:\n  %s\n", topic->name, topic->operands, topic->details,
           topic->example);
    if (strstr(topic->example, "stencils/"))
        puts("  (stencils/ is in patus's sources; `make install` puts it in PREFIX/share/patus)");
    puts("\noptions:");
    const GPtrArray *options = listed_options(arena, command);
    EACH (const GOptionEntry, option, options)
        printf("  %-28s  %s\n", option_text(arena, option), option->description);
}

/* Prints text, as it is, on lines of a man page. */
static void print_roff(const char *request, const char *text)
{
    printf("%s\n\\&", request);
    for (; *text; text++) {
        const char *escape = *text == '-' ? "\\-" : *text == '\'' ? "\\(aq" : *text == '`' ? "\\(ga" : NULL;
        fputs(escape ? escape : (char[]){*text, 0}, stdout);
    }
    putchar('\n');
}

void print_manual(void)
{
    g_autoptr(Arena) arena = arena_new();
    puts(".TH PATUS 1 \"\" \"patus " VERSION "\"\n.SH NAME\npatus \\- " PURPOSE "\n.SH SYNOPSIS\n.ad l\n.nh");
    for (const Topic *topic = topics; topic->name; topic++)
        printf(".B %s\n%s [OPTION...]\n.br\n", topic->name, topic->operands);
    puts(".SH COMMANDS");
    for (const Topic *topic = topics; topic->name; topic++) {
        print_roff(arena_printf(arena, ".SS %s %s", topic->name, topic->operands), topic->details);
        print_roff(".IP\n.EX", topic->example);
        puts(".EE");
        const GPtrArray *options = listed_options(arena, topic->command);
        EACH (const GOptionEntry, option, options) {
            print_roff(".TP\n.ft B", option_text(arena, option));
            print_roff(".ft R", option->description);
        }
    }
    puts(".SH EXIT STATUS\n0 for success, 1 for bad input or a failed run, and 2 for bad usage.\n"
         ".SH ENVIRONMENT\n"
         ".TP\n.B CC, CFLAGS, NVCC\nThe compilers of kernels, and further flags.\n"
         ".TP\n.B OMP_NUM_THREADS\nThe default number of threads.\n"
         ".TP\n.B TMPDIR\nWhere kernels are compiled.\n"
         ".SH FILES\nUnder the prefix that patus is installed in:\n"
         ".TP\n.I share/patus/stencils\nThe stencil library, which the examples above call stencils/.\n"
         ".TP\n.I share/patus/docs\nThe manual. Start with tutorial.md.");
}
