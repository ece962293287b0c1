/* The part of a kernel's file that is compiled for an instruction set, or once for each of several. */
#include "codegen/emit/emitter.h"

#include "codegen/embedded.h"

const char *cpu_test(Arena *arena, const Target *target)
{
    GString *test = arena_string(arena);
    g_auto(GStrv) features = g_strsplit(target->features, ",", -1);
    for (char **feature = features; *feature; feature++)
        list_add(test, " && ", "PATUS_CPU_HAS(\"%s\")", *feature);
    return test->len ? test->str : "1";
}

Writer **member_writers(const Emitter *emitter)
{
    GPtrArray *writers = arena_list(emitter->arena);
    for (int i = 0; target_member(emitter->kernel->target, i); i++)
        APPEND(writers, writer_new(emitter->arena));
    return (Writer **)writers->pdata;
}

/* Gives the vector layer's names, and those of its files, the name of a member: patus_f becomes patus_avx2_f. */
static const char *for_member(Arena *arena, const char *text, const Target *member)
{
    g_autoptr(GRegex) names = g_regex_new("patus_([fd](?![a-z])|(vector|spread)\\.h)", G_REGEX_RAW, 0, NULL);
    return arena_own(
        arena, g_regex_replace(names, text, -1, 0, arena_printf(arena, "patus_%s_\\1", member->name), 0, NULL), g_free);
}

/* `target` is the kernels' own or one of its members. */
static void emit_start(const Emitter *first, const Target *target, Writer *out)
{
    Writer *start = writer_new(first->arena);
    line(start, "PATUS_BEGIN_VECTOR_CODE(\"%s\")\n#include \"patus_%s.h\"\n", target->features,
         kernel_interleaves(first->kernel) ? "spread" : "vector");
    emit_vector_functions(first, start);
    blank_line(start);
    g_string_append(out->text, target == first->kernel->target ? start->text->str
                                                               : for_member(first->arena, start->text->str, target));
}

void emit_vector_code(const GPtrArray *emitters, const GPtrArray *pieces, Writer *out)
{
    const Emitter *first = AT(emitters, 0);
    const Target *target = first->kernel->target, *member;
    emit_users_functions(first, out);
    for (int i = 0; (member = target_member(target, i)); i++) {
        if (member != target)
            line(out,
                 "#undef PATUS_WANTED\n#undef PATUS_VECTOR_BYTES\n#define PATUS_WANTED %s\n#define PATUS_VECTOR_BYTES "
                 "%d",
                 member->isa, member->vector_bytes);
        emit_start(first, member, out);
        for (guint k = 0; k < emitters->len; k++) {
            const Emitter *emitter = AT(emitters, k);
            GString *loops = (member == target ? (Writer *)AT(pieces, k) : emitter->members[i])->text;
            if (member != target)
                g_string_assign(loops, for_member(first->arena, loops->str, member));
            g_string_append(out->text, with_own_names(emitter, loops));
        }
        line(out, "PATUS_END_VECTOR_CODE\n");
    }
    for (guint k = 0; target->members && k < emitters->len; k++)
        g_string_append(out->text, with_own_names(AT(emitters, k), ((Writer *)AT(pieces, k))->text));
}

void add_vector_layers(const Emitter *emitter, GPtrArray *files)
{
    Arena *arena = emitter->arena;
    const Target *target = emitter->kernel->target, *member;
    for (int i = 0; target->members && (member = target_member(target, i)); i++)
        for (const EmbeddedFile *file = embedded_files; file->path; file++) {
            const char *name = strrchr(file->path, '/') + 1, *own = for_member(arena, name, member);
            if (!g_str_equal(name, own))
                APPEND(files, COPY(arena, (&(OutputFile){own, for_member(arena, file->text, member)})));
        }
}
