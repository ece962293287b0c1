#include "tuner/formula.h"

#include <string.h>

enum { MAX_LENGTH = 1000 }; /* which also bounds the recursion */

typedef enum {
    NUMBER,
    PARAMETER,
    OR,
    AND,
    EQUAL,
    UNEQUAL,
    AT_MOST,
    AT_LEAST,
    LESS,
    GREATER,
    ADD,
    SUBTRACT,
    MULTIPLY,
    DIVIDE,
    REMAINDER,
    MINIMUM,
    MAXIMUM,
} Operation;

struct Formula {
    Operation operation;
    gint64 number; /* or a parameter's position */
    Formula *left, *right;
};

typedef struct {
    const char *text;
    Operation operation;
    int precedence;
} Operator;

/* An operator comes before any other that is its prefix. */
static const Operator OPERATORS[] = {
    {"||", OR, 1},       {"&&", AND, 2},   {"==", EQUAL, 3},    {"!=", UNEQUAL, 3}, {"<=", AT_MOST, 4},
    {">=", AT_LEAST, 4}, {"<", LESS, 4},   {">", GREATER, 4},   {"+", ADD, 5},      {"-", SUBTRACT, 5},
    {"*", MULTIPLY, 6},  {"/", DIVIDE, 6}, {"%", REMAINDER, 6},
};

/* After a mistake the parser skips to the end, so the rules need not check for one. */
typedef struct {
    const char *next;
    int first, count;
    char *mistake;
} Parser;

static Formula *node(Operation operation, gint64 number, Formula *left, Formula *right)
{
    Formula formula = {operation, number, left, right};
    return g_memdup2(&formula, sizeof formula);
}

static void reject(Parser *parser, char *mistake)
{
    if (parser->mistake)
        g_free(mistake);
    else
        parser->mistake = mistake;
    parser->next = "";
}

static void reject_next(Parser *parser, const char *expected)
{
    reject(parser, *parser->next ? g_strdup_printf("expected %s at '%s'", expected, parser->next)
                                 : g_strdup_printf("expected %s at the end", expected));
}

static bool accept(Parser *parser, const char *token)
{
    parser->next += strspn(parser->next, " \t");
    if (!g_str_has_prefix(parser->next, token))
        return false;
    parser->next += strlen(token);
    return true;
}

static void expect(Parser *parser, const char *token)
{
    g_autofree char *quoted = g_strdup_printf("'%s'", token);
    if (!accept(parser, token))
        reject_next(parser, quoted);
}

static gint64 parse_number(Parser *parser)
{
    g_autofree char *digits = g_strndup(parser->next, strspn(parser->next, "0123456789"));
    gint64 number = 0;
    if (!*digits)
        reject_next(parser, "a number");
    else if (g_ascii_string_to_signed(digits, 10, 0, G_MAXINT64, &number, NULL))
        parser->next += strlen(digits);
    else
        reject(parser, g_strdup_printf("%s is too large", digits));
    return number;
}

static Formula *parse_parameter(Parser *parser)
{
    gint64 position = parse_number(parser) - parser->first;
    if (parser->count == 0)
        reject(parser, g_strdup("no parameter comes before it"));
    else if (position < 0 || position >= parser->count)
        reject(parser, g_strdup_printf("there is no $%" G_GINT64_FORMAT " here, only $%d to $%d",
                                       position + parser->first, parser->first, parser->first + parser->count - 1));
    return node(PARAMETER, position, NULL, NULL);
}

static Formula *parse_expression(Parser *parser, int precedence);

static Formula *parse_call(Parser *parser, Operation operation)
{
    expect(parser, "(");
    Formula *left = parse_expression(parser, 1);
    expect(parser, ",");
    Formula *right = parse_expression(parser, 1);
    expect(parser, ")");
    return node(operation, 0, left, right);
}

static Formula *parse_operand(Parser *parser)
{
    if (accept(parser, "-"))
        return node(SUBTRACT, 0, node(NUMBER, 0, NULL, NULL), parse_operand(parser));
    if (accept(parser, "!"))
        return node(EQUAL, 0, node(NUMBER, 0, NULL, NULL), parse_operand(parser));
    if (accept(parser, "$"))
        return parse_parameter(parser);
    if (accept(parser, "min"))
        return parse_call(parser, MINIMUM);
    if (accept(parser, "max"))
        return parse_call(parser, MAXIMUM);
    if (!accept(parser, "("))
        return node(NUMBER, parse_number(parser), NULL, NULL);
    Formula *inner = parse_expression(parser, 1);
    expect(parser, ")");
    return inner;
}

static const Operator *accept_operator(Parser *parser, int precedence)
{
    for (size_t i = 0; i < G_N_ELEMENTS(OPERATORS); i++)
        if (OPERATORS[i].precedence >= precedence && accept(parser, OPERATORS[i].text))
            return &OPERATORS[i];
    return NULL;
}

static Formula *parse_expression(Parser *parser, int precedence)
{
    Formula *left = parse_operand(parser);
    for (const Operator *found; (found = accept_operator(parser, precedence));)
        left = node(found->operation, 0, left, parse_expression(parser, found->precedence + 1));
    return left;
}

Formula *formula_parse(const char *text, int first, int count, GError **error)
{
    Parser parser = {.next = text, .first = first, .count = count};
    if (strlen(text) > MAX_LENGTH)
        reject(&parser, g_strdup("it is too long"));
    Formula *formula = parse_expression(&parser, 1);
    if (*parser.next)
        reject_next(&parser, "an operator");
    if (!parser.mistake)
        return formula;
    g_set_error_literal(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, parser.mistake);
    g_free(parser.mistake);
    formula_free(formula);
    return NULL;
}

void formula_free(Formula *formula)
{
    if (!formula)
        return;
    formula_free(formula->left);
    formula_free(formula->right);
    g_free(formula);
}

bool formula_uses(const Formula *formula, int parameter)
{
    return formula && ((formula->operation == PARAMETER && formula->number == parameter) ||
                       formula_uses(formula->left, parameter) || formula_uses(formula->right, parameter));
}

static bool apply(Operation operation, gint64 left, gint64 right, gint64 *value)
{
    if ((operation == DIVIDE || operation == REMAINDER) && (right == 0 || left == G_MININT64))
        return false;
    switch (operation) {
    case ADD: return !__builtin_add_overflow(left, right, value);
    case SUBTRACT: return !__builtin_sub_overflow(left, right, value);
    case MULTIPLY: return !__builtin_mul_overflow(left, right, value);
    case DIVIDE: *value = left / right; break;
    case REMAINDER: *value = left % right; break;
    case MINIMUM: *value = MIN(left, right); break;
    case MAXIMUM: *value = MAX(left, right); break;
    case EQUAL: *value = left == right; break;
    case UNEQUAL: *value = left != right; break;
    case AT_MOST: *value = left <= right; break;
    case AT_LEAST: *value = left >= right; break;
    case LESS: *value = left < right; break;
    case GREATER: *value = left > right; break;
    case OR: *value = left || right; break;
    case AND: *value = left && right; break;
    default: g_assert_not_reached();
    }
    return true;
}

bool formula_evaluate(const Formula *formula, const int *config, gint64 *value)
{
    Operation operation = formula->operation;
    if (operation == NUMBER || operation == PARAMETER) {
        *value = operation == NUMBER ? formula->number : config[formula->number];
        return true;
    }
    gint64 left, right = 0;
    if (!formula_evaluate(formula->left, config, &left))
        return false;
    bool settled = (operation == OR && left) || (operation == AND && !left);
    return (settled || formula_evaluate(formula->right, config, &right)) && apply(operation, left, right, value);
}
