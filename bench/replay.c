/* Replays a search method on a space that spaces.py measured, and prints for each seed the costs of its trials.
 * A search stops after LIMIT trials, or after LEAST once it has met a cost of at most GOAL. */
#include <stdio.h>
#include <stdlib.h>

#include "tuner/search/driver.h"

typedef struct {
    Space *space;
    GPtrArray *rows;   /* each the fields of a line, in the file's order */
    GHashTable *costs; /* space_describe() of a config, to the field that holds its cost */
    double goal;
    int least, trials;
    volatile sig_atomic_t stop;
} Replay;

static const char *find_cost(const Replay *replay, const int *config)
{
    g_autofree char *key = space_describe(replay->space, config);
    return g_hash_table_lookup(replay->costs, key);
}

static bool was_measured(const int *config, void *data)
{
    return find_cost(data, config);
}

static bool measure(const int *config, double time_limit G_GNUC_UNUSED, double best_cost, double *cost, void *data,
                    GError **error G_GNUC_UNUSED)
{
    Replay *replay = data;
    const char *text = find_cost(replay, config);
    printf("%s ", text);
    *cost = g_ascii_strtod(text, NULL);
    replay->stop = ++replay->trials >= replay->least && MIN(*cost, best_cost) <= replay->goal;
    return true;
}

static int integer(const char *text)
{
    return (int)g_ascii_strtoll(text, NULL, 10);
}

static void add_parameter(Replay *replay, const char *name, int column)
{
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(int));
    for (guint row = 0; row < replay->rows->len; row++) {
        int value = integer(((char **)replay->rows->pdata[row])[column]);
        guint place = 0;
        while (place < values->len && g_array_index(values, int, place) < value)
            place++;
        if (place == values->len || g_array_index(values, int, place) != value)
            g_array_insert_val(values, place, value);
    }
    space_add(replay->space, name, &g_array_index(values, int, 0), (int)values->len, 0);
}

/* Returns the row's cost. */
static char *read_row(const Replay *replay, guint row, int *config)
{
    char **fields = replay->rows->pdata[row];
    for (int i = 0; i < replay->space->count; i++)
        config[i] = integer(fields[i]);
    return fields[replay->space->count];
}

static bool read_space(Replay *replay, const char *path)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL) || !*g_strstrip(text))
        return false;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1), names = g_strsplit(lines[0], ",", SPACE_MAX_PARAMETERS + 1);
    for (char **line = lines + 1; *line; line++) {
        char **fields = g_strsplit(*line, ",", -1);
        g_ptr_array_add(replay->rows, fields);
        if (g_strv_length(fields) != g_strv_length(names))
            return false;
    }
    for (int column = 0; replay->rows->len > 0 && names[column + 1]; column++)
        add_parameter(replay, names[column], column);
    for (guint row = 0; row < replay->rows->len; row++) {
        int config[SPACE_MAX_PARAMETERS];
        char *cost = read_row(replay, row, config);
        g_hash_table_insert(replay->costs, space_describe(replay->space, config), cost);
    }
    return replay->rows->len > 0;
}

static void replay_once(Replay *replay, SearchSettings settings, guint first_row)
{
    int config[SPACE_MAX_PARAMETERS];
    read_row(replay, first_row, config);
    space_locate(replay->space, config, &replay->space->start);
    replay->trials = replay->stop = 0;
    settings.stop = &replay->stop;
    g_auto(SearchOutcome) outcome = {0};
    search_run(replay->space, &settings, &(SearchCallbacks){.measure = measure, .data = replay}, &outcome, NULL);
    putchar('\n');
}

int main(int argc, char **argv)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    g_autoptr(GHashTable) costs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Replay replay = {.rows = rows, .costs = costs};
    g_autoptr(Space) space = space_new(was_measured, &replay);
    replay.space = space;
    if (argc != 8 || !read_space(&replay, argv[1]) || !method_find(argv[2])) {
        fputs("usage: replay SPACE.csv METHOD model|random SEEDS GOAL LEAST LIMIT\n", stderr);
        return EXIT_FAILURE;
    }
    replay.goal = g_ascii_strtod(argv[5], NULL);
    replay.least = integer(argv[6]);
    g_autoptr(GRand) starts = g_rand_new_with_seed(G_MAXINT);
    for (int seed = 0; seed < integer(argv[4]); seed++) {
        SearchSettings settings = {.method = method_find(argv[2]), .budget.trials = integer(argv[7]), .seed = seed};
        replay_once(&replay, settings, g_str_equal(argv[3], "model") ? 0 : g_rand_int_range(starts, 0, (int)rows->len));
    }
    return EXIT_SUCCESS;
}
