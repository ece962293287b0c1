/* Memory that lives as long as one compilation and is freed at once. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Arena Arena;

Arena *arena_new(void);
void arena_free(Arena *arena);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Arena, arena_free)

/* Hands `object` to the arena, which calls `destroy` on it in the end. Returns the object. */
void *arena_own(Arena *arena, void *object, GDestroyNotify destroy);
/* Zeroed memory. */
void *arena_alloc(Arena *arena, size_t bytes);
/* A copy of `bytes` bytes. */
void *arena_copy(Arena *arena, const void *original, size_t bytes);
/* A formatted string. */
char *arena_printf(Arena *arena, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* An empty growing string. */
GString *arena_string(Arena *arena);
/* An empty list of pointers. */
GPtrArray *arena_list(Arena *arena);
/* An empty map whose keys are pointers. */
GHashTable *arena_map(Arena *arena);

#define NEW(arena, Type) ((Type *)arena_alloc(arena, sizeof(Type)))
#define COPY(arena, pointer) arena_copy(arena, pointer, sizeof *(pointer))
#define AT(list, index) ((list)->pdata[index])
#define APPEND(list, pointer) g_ptr_array_add(list, (void *)(pointer))

/* Runs a statement for each element of a list of `Type *`; `break` and `continue` work as usual. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define EACH(Type, name, list)                                                                                   \
    for (Type * name, **name##_cursor = (Type **)(list)->pdata;                                                  \
         name##_cursor && name##_cursor < (Type **)(list)->pdata + (list)->len && (name = *name##_cursor, true); \
         name##_cursor++)
// NOLINTEND(bugprone-macro-parentheses)
