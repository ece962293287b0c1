#include "dsl/arena.h"

typedef struct {
    void *object;
    GDestroyNotify destroy;
} Owned;

struct Arena {
    GArray *owned;
};

Arena *arena_new(void)
{
    Arena *arena = g_new(Arena, 1);
    arena->owned = g_array_new(false, false, sizeof(Owned));
    return arena;
}

void arena_free(Arena *arena)
{
    for (guint i = arena->owned->len; i-- > 0;) {
        Owned owned = g_array_index(arena->owned, Owned, i);
        owned.destroy(owned.object);
    }
    g_array_unref(arena->owned);
    g_free(arena);
}

void *arena_own(Arena *arena, void *object, GDestroyNotify destroy)
{
    Owned owned = {object, destroy};
    if (object)
        g_array_append_val(arena->owned, owned);
    return object;
}

void *arena_alloc(Arena *arena, size_t bytes)
{
    return arena_own(arena, g_malloc0(MAX(bytes, 1)), g_free);
}

void *arena_copy(Arena *arena, const void *original, size_t bytes)
{
    return arena_own(arena, g_memdup2(original, bytes), g_free);
}

char *arena_printf(Arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return arena_own(arena, text, g_free);
}

static void free_string(void *string)
{
    g_string_free(string, true);
}

GString *arena_string(Arena *arena)
{
    return arena_own(arena, g_string_new(""), free_string);
}

GPtrArray *arena_list(Arena *arena)
{
    return arena_own(arena, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
}

GHashTable *arena_map(Arena *arena)
{
    return arena_own(arena, g_hash_table_new(NULL, NULL), (GDestroyNotify)g_hash_table_unref);
}
