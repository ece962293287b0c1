/* Each pass of the optimiser by itself, and the skews that the dependences give. */
#include "codegen/blocks.h"
#include "codegen/opt/passes.h"
#include "dsl/check/check.h"
#include "dsl/ir/print.h"

static Arena *arena;

/* A stencil of one axis, where A is short for u[x-1; t], B for u[x+1; t] and OUT for the target. */
static Stencil *stencil_of(const char *body)
{
    GString *text = arena_string(arena);
    g_string_printf(text, "stencil s (float grid u, float grid v, float grid w, float param k, float param m) { %s }",
                    body);
    g_string_replace(text, "A", "u[x-1; t]", 0);
    g_string_replace(text, "B", "u[x+1; t]", 0);
    g_string_replace(text, "OUT", "u[x; t+1]", 0);
    Diagnostics *diag = diagnostics_new(arena);
    const Source *source = source_of(arena, "test", text->str);
    Stencil *stencil = check_stencil(diag, CHILD(parse_stencils(diag, (Location){source, 0, source->length}), 0), NULL);
    g_assert_cmpstr(diag->text->str, ==, "");
    return stencil;
}

static Stencil *operation_of(const char *statements)
{
    return stencil_of(arena_printf(arena, "operation { %s }", statements));
}

static Piece *piece_of(const GPtrArray *stages, int stage, int piece)
{
    return AT(((const Stage *)AT(stages, stage))->pieces, piece);
}

static const char *short_text(const Stencil *stencil, const Expr *expr)
{
    GString *text = g_string_append(arena_string(arena), expr_text(stencil, expr));
    g_string_replace(text, "u[x-1; t]", "A", 0);
    g_string_replace(text, "u[x+1; t]", "B", 0);
    return text->str;
}

static const char *value_text(const Stencil *stencil, const Piece *piece)
{
    return short_text(stencil, ((const Effect *)AT(piece->effects, 0))->value);
}

typedef struct {
    const char *name;
    Pass *pass;
    const char *before, *after;
} Rewrite;

static const Rewrite rewrites[] = {
    {"fold/constants", fold_constants, "(2 * 3 + 1/2) * A", "6.5 * A"},
    {"fold/identities", fold_constants, "1 * A / 1 + 0 - -(-B) - 0", "A - B"},
    {"fold/keeps-nan", fold_constants, "0 * A + (B - B)", "0 * A + (B - B)"},
    {"share/commuted", share_subexpressions, "(A + B) / (B + A)", "(A + B) / (A + B)"},
    {"strength/square", reduce_strength, "A^2", "A * A"},
    {"strength/negative-power", reduce_strength, "A^-3", "1 / (A * A * A)"},
    {"strength/real-power", reduce_strength, "A^1.5", "pow(A, 1.5)"},
    {"strength/invariant", reduce_strength, "A / k", "1 / k * A"},
    {"strength/varying", reduce_strength, "A / B", "A / B"},
    {"strength/not-under-floor", reduce_strength, "floor(A / 49)", "floor(A / 49)"},
    {"strength/exact-under-floor", reduce_strength, "floor(A / 4)", "floor(0.25 * A)"},
    {"strength/remainder", reduce_strength, "A * (x % 2)", "A * (x - 2 * floor(0.5 * x))"},
    {"factor/equal", factor_weights, "k * A + k * B", "k * (A + B)"},
    {"factor/opposite", factor_weights, "0.25 * B - 0.25 * A", "0.25 * (B - A)"},
    {"factor/unequal", factor_weights, "k * A + m * B", "k * A + m * B"},
    {"factor/nested", factor_weights, "k * (A - 2 * B) + k * (A - 2 * B * 1)", "k * (2 * A - 4 * B)"},
    {"factor/never-cancels", factor_weights, "A + B - A", "A - A + B"},
    {"factor/not-under-comparison", factor_weights, "k * A + k * B > 0 ? A : B", "0 < k * A + k * B ? A : B"},
    {"fma/sum", place_fmas, "A + k * B", "fma(k, B, A)"},
    {"fma/difference", place_fmas, "A - k * B", "fma(-k, B, A)"},
};

static void test_rewrite(const void *data)
{
    const Rewrite *rewrite = data;
    const Stencil *stencil = operation_of(arena_printf(arena, "OUT = %s;", rewrite->before));
    Piece *piece = piece_of(stencil->stages, 0, 0);
    rewrite->pass(stencil, target_named("avx2"), piece);
    g_assert_cmpstr(value_text(stencil, piece), ==, rewrite->after);
}

static void test_no_fma_without_the_instruction(void)
{
    const Stencil *stencil = operation_of("OUT = A + k * B;");
    place_fmas(stencil, target_named("sse"), piece_of(stencil->stages, 0, 0));
    g_assert_cmpstr(value_text(stencil, piece_of(stencil->stages, 0, 0)), ==, "A + k * B");
}

static void test_dead_code(void)
{
    const Stencil *stencil = operation_of("float unused = exp(A); OUT = sin(A); OUT = A + B; v[x; t] = 1 * v[x; t];");
    Piece *piece = piece_of(stencil->stages, 0, 0);
    fold_constants(stencil, NULL, piece);
    remove_dead_code(stencil, NULL, piece);
    g_assert_cmpint(piece->effects->len, ==, 1);
    g_assert_cmpint(count_work(piece->effects).operations, ==, 1);
}

static void test_common_subexpressions(void)
{
    const Stencil *stencil = operation_of("OUT = exp(A * B) + exp(B * A);");
    Piece *piece = piece_of(stencil->stages, 0, 0);
    g_assert_cmpint(count_work(piece->effects).operations, ==, 5);
    share_subexpressions(stencil, NULL, piece);
    g_assert_cmpint(count_work(piece->effects).operations, ==, 3);
}

static void test_hoisting(void)
{
    static const char *const hoisted[] = {[RATE_CALL] = "k * m", [RATE_STEP] = "sin(t)", [RATE_ROW] = "cos(y)"};
    const Stencil *stencil = operation_of("u[x, y; t+1] = (k * m * u[x, y; t] + sin(t)) * cos(y);");
    for (Rate rate = RATE_CALL; rate <= RATE_ROW; rate++) {
        g_autoptr(GPtrArray) values = find_hoisted(piece_of(stencil->stages, 0, 0)->effects, rate);
        g_assert_cmpint(values->len, ==, 1);
        g_assert_cmpstr(expr_text(stencil, AT(values, 0)), ==, hoisted[rate]);
    }
}

static void test_unswitching(void)
{
    const Stencil *stencil = operation_of("OUT = t > 5 ? A : B;");
    const GPtrArray *stages = unswitch_stages(stencil, stencil->stages);
    g_assert_cmpstr(short_text(stencil, piece_of(stages, 0, 0)->guard), ==, "5 < t");
    g_assert_cmpstr(value_text(stencil, piece_of(stages, 0, 0)), ==, "A");
    g_assert_cmpstr(short_text(stencil, piece_of(stages, 0, 1)->guard), ==, "!(5 < t)");
    g_assert_cmpstr(value_text(stencil, piece_of(stages, 0, 1)), ==, "B");
}

static void assert_piece(const Stencil *stencil, int index, const char *region, const char *value)
{
    g_assert_cmpstr(region_text(stencil, &piece_of(stencil->stages, 0, index)->region), ==, region);
    g_assert_cmpstr(value_text(stencil, piece_of(stencil->stages, 0, index)), ==, value);
}

static void test_peeling(void)
{
    const Stencil *stencil = operation_of("OUT = x == 1 ? B : A;");
    assert_piece(stencil, 0, "(1 .. 1)", "B");
    assert_piece(stencil, 1, "(2 .. x_max)", "A");
}

static void test_index_set_splitting(void)
{
    const Stencil *stencil = stencil_of("domainsize = (1 .. 20); operation { OUT = 10 - x > 2.5 ? A : B; }");
    assert_piece(stencil, 0, "(1 .. 7)", "A");
    assert_piece(stencil, 1, "(8 .. 20)", "B");
}

static void test_fusion(void)
{
    const Stencil *stencil = operation_of("sequence({ OUT = A; }, { v[x; t+1] = k * u[x; t+1]; });");
    const GPtrArray *fused = fuse_stages(stencil, stencil->stages);
    g_assert_cmpint(fused->len, ==, 1);
    g_assert_cmpstr(short_text(stencil, ((const Effect *)AT(piece_of(fused, 0, 0)->effects, 1))->value), ==, "k * A");

    stencil = operation_of("sequence({ OUT = A; }, { v[x; t+1] = u[x+1; t+1]; });");
    g_assert_null(fuse_stages(stencil, stencil->stages));
    stencil = operation_of("sequence({ OUT = v[x+1; t]; }, { v[x; t] = A; });");
    g_assert_null(fuse_stages(stencil, stencil->stages));
}

static void test_fission(void)
{
    const char *wide =
        "u[x, y; t+1] = { j = -8..8 } sum(u[x, y+j; t]); v[x, y; t+1] = { j = -8..8 } sum(v[x, y+j; t]);";
    const Stencil *stencil = operation_of(wide);
    g_assert_cmpint(fission_stages(stencil, target_named("avx2"), stencil->stages)->len, ==, 2);

    stencil = operation_of("OUT = A; v[x; t+1] = B;");
    g_assert_null(fission_stages(stencil, target_named("avx2"), stencil->stages));
    stencil = operation_of("float old = w[x, y; t]; w[x, y; t] = { j = -8..8 } sum(u[x, y+j; t]);"
                           "v[x, y; t+1] = old + { j = -8..8 } sum(v[x, y+j; t]);");
    g_assert_null(fission_stages(stencil, target_named("avx2"), stencil->stages));
}

static void test_neighbours_share_partial_sums(void)
{
    Stencil *stencil =
        operation_of("u[x, y, z; t+1] = { i = -1..1, j = -1..1, l = -1..1 } sum(k * u[x+i, y+j, z+l; t]);");
    const Kernel *kernel = kernel_new(stencil, target_named("sse"));
    const Piece *piece = piece_of(kernel->forms[GROUPING_WRITTEN]->stages, 0, 0);
    g_assert_cmpint(count_work(piece->effects).operations, ==, 27);
    g_assert_cmpint(count_work(block_effects(stencil, piece, &(Block){{1, 1, 4}}, 4)).operations, <=, 6 * 8 + 4 * 3);
}

static const Form *form_of(const char *body)
{
    return kernel_new(stencil_of(body), target_named("avx2"))->forms[GROUPING_WRITTEN];
}

static void test_skew(void)
{
    const Form *form = form_of("operation { u[x, y; t+1] = u[x+1, y-3; t] - u[x, y; t-1]; }");
    g_assert_cmpint(form->lean[0][0], ==, 8);
    g_assert_cmpint(form->lean[0][1], ==, 3);
    g_assert_true(form->overwrites[0]);

    form = form_of("operation { sequence({ u[x, y; t+1] = u[x, y; t] + v[x, y; t] - v[x, y-1; t]; },"
                   "                     { v[x, y; t+1] = v[x, y; t] + u[x, y+1; t+1] - u[x, y; t+1]; }); }");
    g_assert_cmpint(form->lean[0][0], ==, 0);
    g_assert_cmpint(form->lean[0][1], ==, 1);
    g_assert_cmpint(form->phase[1][0][1], ==, 1);
    g_assert_true(form->overwrites[0] && form->overwrites[1]);
}

static void test_boundary_rules_add_no_skew(void)
{
    const Form *form = form_of("operation { u[x, y; t+1] = u[x, y-1; t] + u[x, y+1; t]; }"
                               "boundaries { u[x, 0; t+1] = u[x, 1; t+1]; u[x, y_max+1; t+1] = u[x, y_max; t+1]; }");
    g_assert_cmpint(form->lean[0][1], ==, 1);
    g_assert_false(form->overwrites[0]);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_autoptr(Arena) owner = arena = arena_new();
    for (size_t i = 0; i < G_N_ELEMENTS(rewrites); i++)
        g_test_add_data_func(arena_printf(owner, "/%s", rewrites[i].name), &rewrites[i], test_rewrite);
    g_test_add_func("/fma/not-without-the-instruction", test_no_fma_without_the_instruction);
    g_test_add_func("/dead-code", test_dead_code);
    g_test_add_func("/share/counts", test_common_subexpressions);
    g_test_add_func("/hoisting", test_hoisting);
    g_test_add_func("/unswitching", test_unswitching);
    g_test_add_func("/peeling", test_peeling);
    g_test_add_func("/index-set-splitting", test_index_set_splitting);
    g_test_add_func("/fusion", test_fusion);
    g_test_add_func("/fission", test_fission);
    g_test_add_func("/blocks/partial-sums", test_neighbours_share_partial_sums);
    g_test_add_func("/skew/leans", test_skew);
    g_test_add_func("/skew/boundaries", test_boundary_rules_add_no_skew);
    return g_test_run();
}
