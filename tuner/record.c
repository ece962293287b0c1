#include "tuner/record.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>

enum { FORMAT = 1 };

typedef enum { FIELD_TEXT, FIELD_COUNT, FIELD_VALUES, FIELD_RATE } FieldKind;

typedef struct {
    const char *group; /* the object that holds it, or NULL for the top level */
    const char *name;
    FieldKind kind;
    size_t offset;
    bool optional; /* a text that is left out when it is empty */
} Field;

static const Field FIELDS[] = {
    {"fingerprints", "stencil", FIELD_TEXT, offsetof(Record, stencil_fingerprint)},
    {"fingerprints", "strategy", FIELD_TEXT, offsetof(Record, strategy_fingerprint)},
    {"fingerprints", "machine", FIELD_TEXT, offsetof(Record, machine_fingerprint)},
    {NULL, "stencil", FIELD_TEXT, offsetof(Record, stencil)},
    {NULL, "arch", FIELD_TEXT, offsetof(Record, arch)},
    {NULL, "layout", FIELD_TEXT, offsetof(Record, layout), true},
    {NULL, "device", FIELD_TEXT, offsetof(Record, device), true},
    {NULL, "strategy", FIELD_TEXT, offsetof(Record, strategy)},
    {NULL, "threads", FIELD_COUNT, offsetof(Record, threads)},
    {NULL, "sizes", FIELD_VALUES, offsetof(Record, sizes)},
    {NULL, "config", FIELD_VALUES, offsetof(Record, config)},
    {NULL, "register_block", FIELD_TEXT, offsetof(Record, register_block)},
    {NULL, "gpoints_per_s", FIELD_RATE, offsetof(Record, gpoints_per_s)},
    {NULL, "gflops", FIELD_RATE, offsetof(Record, gflops)},
    {NULL, "default_gpoints_per_s", FIELD_RATE, offsetof(Record, default_gpoints_per_s)},
};

static const char *const EXPECTED[] = {
    [FIELD_TEXT] = "a string",
    [FIELD_COUNT] = "a whole number that is not negative",
    [FIELD_VALUES] = "an object of whole numbers",
    [FIELD_RATE] = "a number or null",
};

static void clear_named_value(void *element)
{
    g_free(((NamedValue *)element)->name);
}

static GArray *new_values(void)
{
    GArray *values = g_array_new(false, false, sizeof(NamedValue));
    g_array_set_clear_func(values, clear_named_value);
    return values;
}

Record *record_new(void)
{
    Record *record = g_new0(Record, 1);
    record->sizes = new_values();
    record->config = new_values();
    record->gpoints_per_s = record->gflops = record->default_gpoints_per_s = NAN;
    return record;
}

void record_free(Record *record)
{
    if (!record)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(FIELDS); i++)
        if (FIELDS[i].kind == FIELD_TEXT)
            g_free(G_STRUCT_MEMBER(char *, record, FIELDS[i].offset));
    g_array_unref(record->sizes);
    g_array_unref(record->config);
    g_free(record);
}

void record_add_value(GArray *values, const char *name, gint64 value)
{
    NamedValue named = {g_strdup(name), value};
    g_array_append_val(values, named);
}

const NamedValue *record_find_value(const GArray *values, const char *name)
{
    for (guint i = 0; i < values->len; i++)
        if (g_str_equal(g_array_index(values, NamedValue, i).name, name))
            return &g_array_index(values, NamedValue, i);
    return NULL;
}

static json_t *text_to_json(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text ? text : "", -1);
    return json_string(valid);
}

static json_t *values_to_json(const GArray *values)
{
    json_t *object = json_object();
    for (guint i = 0; i < values->len; i++) {
        const NamedValue *named = &g_array_index(values, NamedValue, i);
        json_object_set_new(object, named->name, json_integer(named->value));
    }
    return object;
}

static json_t *field_to_json(FieldKind kind, const void *member)
{
    switch (kind) {
    case FIELD_TEXT: return text_to_json(*(char *const *)member);
    case FIELD_COUNT: return json_integer(*(const int *)member);
    case FIELD_VALUES: return values_to_json(*(GArray *const *)member);
    case FIELD_RATE: return isfinite(*(const double *)member) ? json_real(*(const double *)member) : json_null();
    }
    g_assert_not_reached();
}

static json_t *holder_of(json_t *root, const Field *field)
{
    return field->group ? json_object_get(root, field->group) : root;
}

bool record_write(const Record *record, const char *path, GError **error)
{
    json_auto_t *root = json_pack("{s:i, s:{}}", "format", FORMAT, "fingerprints");
    for (const Field *field = FIELDS; field < FIELDS + G_N_ELEMENTS(FIELDS); field++) {
        json_auto_t *value = field_to_json(field->kind, G_STRUCT_MEMBER_P(record, field->offset));
        if (!field->optional || json_string_length(value))
            json_object_set(holder_of(root, field), field->name, value);
    }
    char *json = json_dumps(root, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    g_autofree char *text = g_strconcat(json, "\n", NULL);
    free(json);
    return g_file_set_contents(path, text, -1, error);
}

static bool values_from_json(json_t *object, GArray *values)
{
    const char *name;
    json_t *value;
    json_object_foreach (object, name, value) {
        if (!json_is_integer(value))
            return false;
        record_add_value(values, name, json_integer_value(value));
    }
    return json_is_object(object);
}

static bool field_from_json(FieldKind kind, json_t *value, void *member)
{
    switch (kind) {
    case FIELD_TEXT: *(char **)member = g_strdup(json_string_value(value)); return json_is_string(value);
    case FIELD_COUNT:
        *(int *)member = (int)CLAMP(json_integer_value(value), 0, G_MAXINT);
        return json_is_integer(value) && *(int *)member == json_integer_value(value);
    case FIELD_VALUES: return values_from_json(value, *(GArray **)member);
    case FIELD_RATE:
        *(double *)member = json_is_number(value) ? json_number_value(value) : NAN;
        return !value || json_is_null(value) || json_is_number(value);
    }
    g_assert_not_reached();
}

static bool check_format(const json_t *root, const char *path, GError **error)
{
    json_int_t format = json_integer_value(json_object_get(root, "format"));
    if (format > FORMAT)
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FORMAT,
                    "%s has format %" JSON_INTEGER_FORMAT ", from a newer patus; this one reads format %d", path,
                    format, FORMAT);
    else if (format != FORMAT)
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FORMAT, "%s is not a tuning record: 'format' must be %d", path,
                    FORMAT);
    return format == FORMAT;
}

static Record *record_from_json(json_t *root, const char *path, GError **error)
{
    g_autoptr(Record) record = record_new();
    for (const Field *field = FIELDS; field < FIELDS + G_N_ELEMENTS(FIELDS); field++) {
        json_t *value = json_object_get(holder_of(root, field), field->name);
        if ((value || !field->optional) &&
            !field_from_json(field->kind, value, G_STRUCT_MEMBER_P(record, field->offset))) {
            g_set_error(error, RECORD_ERROR, RECORD_ERROR_FORMAT, "%s is not a tuning record: '%s%s%s' must be %s",
                        path, field->group ? field->group : "", field->group ? "." : "", field->name,
                        EXPECTED[field->kind]);
            return NULL;
        }
    }
    return g_steal_pointer(&record);
}

Record *record_read(const char *path, GError **error)
{
    g_autofree char *text = NULL;
    gsize length;
    if (!g_file_get_contents(path, &text, &length, error))
        return NULL;
    json_error_t syntax;
    json_auto_t *root = json_loadb(text, length, JSON_REJECT_DUPLICATES, &syntax);
    if (!root) {
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FORMAT, "%s is not a tuning record: line %d: %s", path,
                    syntax.line, syntax.text);
        return NULL;
    }
    return check_format(root, path, error) ? record_from_json(root, path, error) : NULL;
}

static bool check_fingerprint(const char *recorded, const char *current, RecordError code, const char *what,
                              GError **error)
{
    if (!current || g_strcmp0(recorded, current) == 0)
        return true;
    g_set_error(error, RECORD_ERROR, code, "the record was tuned for %s", what);
    return false;
}

bool record_check(const Record *record, const char *stencil, const char *strategy, const char *machine, GError **error)
{
    return check_fingerprint(record->stencil_fingerprint, stencil, RECORD_ERROR_OTHER_STENCIL,
                             "another stencil, or an earlier version of this one", error) &&
           check_fingerprint(record->strategy_fingerprint, strategy, RECORD_ERROR_OTHER_STRATEGY, "another strategy",
                             error) &&
           check_fingerprint(record->machine_fingerprint, machine, RECORD_ERROR_OTHER_MACHINE, "another machine",
                             error);
}
