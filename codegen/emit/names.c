#include "codegen/emit/names.h"

#include "codegen/embedded.h"

#include <string.h>

static const char keywords[] =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class compl"
    " complex concept const const_cast consteval constexpr constinit continue co_await co_return co_yield decltype "
    "default"
    " defined delete do double dynamic_cast else enum errno explicit export extern false float for friend goto i386 if"
    " imaginary inline int linux long mutable namespace new noexcept noreturn not not_eq nullptr offsetof operator or "
    "or_eq"
    " private protected public register reinterpret_cast requires restrict return short signed size_t sizeof static"
    " static_assert static_cast stderr stdin stdout struct switch template this thread_local throw true try typedef "
    "typeid"
    " typename typeof union unix unsigned using virtual void volatile wchar_t while xor xor_eq EOF I INFINITY NAN "
    "NULL ";

/* Beside the functions of math.h that stencils may call. */
static const char library[] = " abort alloca atof atoi atol calloc clock clone div drem ecvt exit fclose ffs finite "
                              "fopen fputs free frexp gamma getc"
                              " getenv getline gets ilogb index isfinite isinf isnan jn labs ldiv lrint lround madvise "
                              "main malloc memcmp memcpy memset"
                              " mmap modf nan perror printf putc puts qsort rand random realloc remove rename rewind "
                              "rindex scalb scalbn scanf select"
                              " signbit signgam significand sincos srand system time uint ulong ushort yn ";

static bool listed(const char *list, const char *name)
{
    g_autofree char *word = g_strdup_printf(" %s ", name);
    return strstr(list, word);
}

/* Whether the runtime has this name, or one that goes on from it after an underscore. */
static bool is_ours(const char *name)
{
    if (g_ascii_strncasecmp(name, "patus", 5) != 0)
        return false;
    g_autofree char *pattern = g_strdup_printf("\\b%s(\\b|_)", name);
    bool ours = g_regex_match_simple("^patus_(of|user|steps)", name, 0, 0);
    for (const EmbeddedFile *file = embedded_files; file->path; file++)
        ours |= g_regex_match_simple(pattern, file->text, G_REGEX_CASELESS, 0);
    return ours || strcmp(name, "patus_memory") == 0;
}

static bool is_reserved(const char *name)
{
    return listed(keywords, name) || is_ours(name) || (name[0] == '_' && (name[1] == '_' || g_ascii_isupper(name[1])));
}

const char *own_member_name(const Stencil *stencil, const char *name)
{
    return argument_named(stencil, name) ? arena_printf(stencil->pool->arena, "patus_%s", name) : name;
}

const char *member_name(const Stencil *stencil, const char *name)
{
    for (bool clashes = is_reserved(name); clashes;) {
        name = arena_printf(stencil->pool->arena, "%s_", name);
        clashes =
            argument_named(stencil, name) || g_ptr_array_find_with_equal_func(stencil->sizes, name, g_str_equal, NULL);
    }
    return name;
}

const char *interface_prefix(const Stencil *stencil)
{
    const char *name = stencil->name;
    return is_ours(name) ? arena_printf(stencil->pool->arena, "my_%s", name) : name;
}

const char *original_symbol(const Stencil *stencil)
{
    const char *name = interface_prefix(stencil);
    const Function *function = function_named(name);
    bool taken = is_reserved(name) || listed(library, name) || (function && !(function->traits & FUNCTION_OURS));
    return taken ? arena_printf(stencil->pool->arena, "%s_", name) : name;
}

const char *tuned_macro(const Stencil *stencil, const char *name)
{
    Arena *arena = stencil->pool->arena;
    return arena_own(arena, g_ascii_strup(arena_printf(arena, "%s_%s", interface_prefix(stencil), name), -1), g_free);
}

const char *pitch_macro(const Stencil *stencil, const Argument *grid, int axis)
{
    return tuned_macro(stencil, arena_printf(stencil->pool->arena, "pitch_%d_%c", grid->index, AXIS_NAMES[axis]));
}

int runtime_config_index(const Kernel *kernel, int index)
{
    const int options = config_index(kernel, CONFIG_STREAMING);
    return index >= options ? index : (index + options - CONFIG_STREAMING) % options;
}

const char *runtime_config_name(const Kernel *kernel, int index)
{
    return config_name(kernel, runtime_config_index(kernel, index));
}

const char *element_subscripts(Arena *arena, const Shape *shape, int element)
{
    Shape from_zero = *shape;
    memset(from_zero.low, 0, sizeof from_zero.low);
    return shape->rank ? arena_printf(arena, "[%s]", element_text(arena, &from_zero, element, "][")) : "";
}
