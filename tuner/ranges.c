#include "tuner/ranges.h"

#include <stdlib.h>
#include <string.h>

#include "tuner/formula.h"

enum { MAX_VALUES = 100000, MAX_ENUMERATED = 20000000 };

/* "start:step:end" gives one progression; a list gives one for each item, with only a start. */
typedef struct {
    Formula *start, *step, *end;
    bool multiplies;
} Progression;

/* A progression's numbers for given values of the earlier parameters. */
typedef struct {
    gint64 start, step, end;
    bool multiplies;
} Terms;

static bool refuse(GError **error, const char *message)
{
    g_set_error_literal(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, message);
    return false;
}

static void clear_progression(void *element)
{
    Progression *progression = element;
    formula_free(progression->start);
    formula_free(progression->step);
    formula_free(progression->end);
}

static bool evaluate_or(const Formula *formula, const int *config, gint64 fallback, gint64 *value)
{
    *value = fallback;
    return !formula || (formula_evaluate(formula, config, value) && *value >= G_MININT && *value <= G_MAXINT);
}

/* Returns what is wrong with the progression's numbers, or NULL. */
static const char *find_terms(const Progression *progression, const int *config, Terms *terms)
{
    terms->multiplies = progression->multiplies;
    if (!evaluate_or(progression->start, config, 0, &terms->start) ||
        !evaluate_or(progression->step, config, 1, &terms->step) ||
        !evaluate_or(progression->end, config, terms->start, &terms->end))
        return "a value does not fit 32 bits, or divides by zero";
    if (terms->multiplies && (terms->start < 1 || terms->step < 2))
        return "to multiply, the start must be at least 1 and the step at least 2";
    if (terms->step < 1)
        return "the step must be at least 1";
    return terms->start > terms->end ? "the end is below the start" : NULL;
}

static gint64 next_term(const Terms *terms, gint64 term)
{
    return terms->multiplies ? term * terms->step : term + terms->step;
}

static bool terms_hold(const Terms *terms, int value)
{
    if (value < terms->start || value > terms->end)
        return false;
    if (!terms->multiplies)
        return (value - terms->start) % terms->step == 0;
    gint64 term = terms->start;
    while (term < value)
        term = next_term(terms, term);
    return term == value;
}

static bool range_holds(const GArray *range, const int *config, int value)
{
    for (guint i = 0; i < range->len; i++) {
        Terms terms;
        if (!find_terms(&g_array_index(range, Progression, i), config, &terms) && terms_hold(&terms, value))
            return true;
    }
    return false;
}

static bool allows(const int *config, void *data)
{
    const Ranges *ranges = data;
    for (guint i = 0; i < ranges->constraints->len; i++) {
        gint64 met;
        if (!formula_evaluate(ranges->constraints->pdata[i], config, &met) || !met)
            return false;
    }
    for (guint i = 0; i < ranges->ranges->len; i++)
        if (!range_holds(ranges->ranges->pdata[i], config, config[i]))
            return false;
    return true;
}

static bool parse_term(const Space *space, const char *text, Formula **formula, GError **error)
{
    *formula = formula_parse(text, 0, space->count, error);
    return *formula != NULL;
}

static bool parse_progression(const Space *space, const char *text, Progression *progression, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text, ":", -1);
    guint count = g_strv_length(parts);
    if (count == 0 || count > 3)
        return refuse(error, "expected N, a,b,c or start:[[*]step:]end");
    progression->multiplies = count == 3 && parts[1][0] == '*';
    return parse_term(space, parts[0], &progression->start, error) &&
           (count < 3 || parse_term(space, parts[1] + progression->multiplies, &progression->step, error)) &&
           (count < 2 || parse_term(space, parts[count - 1], &progression->end, error));
}

/* The length of a list's first item; a comma within brackets belongs to min() or max(). */
static size_t item_length(const char *text)
{
    size_t length = 0;
    for (int depth = 0; text[length] && (depth > 0 || text[length] != ','); length++)
        depth += (text[length] == '(') - (text[length] == ')');
    return length;
}

static bool parse_items(const Space *space, const char *text, GArray *range, GError **error)
{
    do {
        g_autofree char *item = g_strndup(text, item_length(text));
        g_array_set_size(range, range->len + 1);
        if (!parse_progression(space, item, &g_array_index(range, Progression, range->len - 1), error))
            return false;
        text += strlen(item);
    } while (*text++ == ',');
    return true;
}

/* The values that a range takes for any values of the earlier parameters. */
typedef struct {
    GHashTable *values;
    int effort;
    const char *mistake; /* the latest; it matters only if a progression never has a value */
} Union;

static bool too_large(const Union *all)
{
    return g_hash_table_size(all->values) > MAX_VALUES || all->effort > MAX_ENUMERATED;
}

/* Adds a progression's values; false if it has none. */
static bool unite(Union *all, const Space *space, const Progression *progression)
{
    int axes[SPACE_MAX_PARAMETERS], axis_count = 0, config[SPACE_MAX_PARAMETERS];
    for (int axis = 0; axis < space->count; axis++)
        if (formula_uses(progression->start, axis) || formula_uses(progression->step, axis) ||
            formula_uses(progression->end, axis))
            axes[axis_count++] = axis;
    bool any = false;
    Point point = {0};
    do {
        Terms terms;
        space_config(space, &point, config);
        all->effort++;
        all->mistake = find_terms(progression, config, &terms);
        if (all->mistake)
            continue;
        any = true;
        for (gint64 term = terms.start; term <= terms.end && !too_large(all); term = next_term(&terms, term)) {
            g_hash_table_add(all->values, GINT_TO_POINTER((int)term));
            all->effort++;
        }
    } while (!too_large(all) && space_advance(space, axes, axis_count, &point));
    return any;
}

static int compare_integers(const void *a, const void *b)
{
    int left = *(const int *)a, right = *(const int *)b;
    return (left > right) - (left < right);
}

static Parameter *add_parameter(Space *space, const char *name, const GArray *range, GError **error)
{
    g_autoptr(GHashTable) set = g_hash_table_new(NULL, NULL);
    Union all = {.values = set};
    for (guint i = 0; i < range->len; i++) {
        if (!unite(&all, space, &g_array_index(range, Progression, i)) || too_large(&all)) {
            refuse(error, too_large(&all) ? "it has too many values; take a larger step" : all.mistake);
            return NULL;
        }
    }
    guint count;
    g_autofree void **keys = g_hash_table_get_keys_as_array(set, &count);
    g_autofree int *values = g_new(int, count);
    for (guint i = 0; i < count; i++)
        values[i] = GPOINTER_TO_INT(keys[i]);
    qsort(values, count, sizeof *values, compare_integers);
    return space_add(space, name, values, (int)count, values[(count - 1) / 2]);
}

/* Takes "@NAME=" off the front of a range, and returns the parameter's name as a new string. */
static char *take_name(const Space *space, const char **text, GError **error)
{
    if (**text != '@')
        return g_strdup_printf("$%d", space->count + 1);
    if (!g_regex_match_simple("^@[A-Za-z_][A-Za-z0-9_]*=", *text, G_REGEX_RAW, 0)) {
        refuse(error, "expected a C identifier and '=' after '@'");
        return NULL;
    }
    g_autofree char *name = g_strndup(*text + 1, strcspn(*text + 1, "="));
    *text += strlen(name) + 2;
    for (int i = 0; i < space->count; i++) {
        if (g_str_equal(space->parameters[i].name, name)) {
            refuse(error, "an earlier range has that name");
            return NULL;
        }
    }
    return g_steal_pointer(&name);
}

static bool add_range(Ranges *ranges, const char *text, GError **error)
{
    if (ranges->space->count == SPACE_MAX_PARAMETERS) {
        g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, "there may be at most %d", SPACE_MAX_PARAMETERS);
        return false;
    }
    g_autofree char *name = take_name(ranges->space, &text, error);
    if (!name)
        return false;
    bool exhaustive = g_str_has_suffix(text, "!");
    g_autofree char *items = g_strndup(text, strlen(text) - exhaustive);
    GArray *range = g_array_new(false, true, sizeof(Progression));
    g_array_set_clear_func(range, clear_progression);
    g_ptr_array_add(ranges->ranges, range);
    if (!parse_items(ranges->space, items, range, error))
        return false;
    Parameter *parameter = add_parameter(ranges->space, name, range, error);
    if (parameter)
        parameter->exhaustive = exhaustive;
    return parameter != NULL;
}

static bool add_constraint(Ranges *ranges, const char *text, GError **error)
{
    Formula *constraint = formula_parse(text, 1, ranges->space->count, error);
    if (constraint)
        g_ptr_array_add(ranges->constraints, constraint);
    return constraint != NULL;
}

/* Constraints are read last, wherever they stand, since they may name any parameter. */
Ranges *ranges_parse(const char *const *words, GError **error)
{
    g_autoptr(Ranges) ranges = g_new(Ranges, 1);
    *ranges = (Ranges){
        .space = space_new(allows, ranges),
        .ranges = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
        .constraints = g_ptr_array_new_with_free_func((GDestroyNotify)formula_free),
    };
    for (const char *const *word = words; *word; word++) {
        if (**word != 'C' && !add_range(ranges, *word, error)) {
            g_prefix_error(error, "bad range '%s': ", *word);
            return NULL;
        }
    }
    for (const char *const *word = words; *word; word++) {
        if (**word == 'C' && !add_constraint(ranges, *word + 1, error)) {
            g_prefix_error(error, "bad constraint '%s': ", *word);
            return NULL;
        }
    }
    return g_steal_pointer(&ranges);
}

void ranges_free(Ranges *ranges)
{
    space_free(ranges->space);
    g_ptr_array_unref(ranges->ranges);
    g_ptr_array_unref(ranges->constraints);
    g_free(ranges);
}

char *ranges_defines(const Ranges *ranges, const int *config)
{
    GString *text = g_string_new(NULL);
    for (int i = 0; i < ranges->space->count; i++)
        if (ranges->space->parameters[i].name[0] != '$')
            g_string_append_printf(text, "#define %s %d\n", ranges->space->parameters[i].name, config[i]);
    return g_string_free(text, false);
}
