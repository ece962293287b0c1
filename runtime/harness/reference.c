/* Evaluates the stencil as written, in long double, with a bound on the error that its own precision allows.
 *
 * A sum or product of n terms, taken in any order and fused or not, is within n roundings of the sum of their
 * magnitudes. So the bound holds for whatever the optimiser may do, and needs to know nothing of what it did. */
#include "harness.h"

#include <float.h>

static long double roundoff(const harness_node *node)
{
    return node->type == HARNESS_FLOAT ? FLT_EPSILON : DBL_EPSILON;
}

long double harness_error(const harness_node *node, const harness_value *value)
{
    long double flushed = node->type == HARNESS_FLOAT ? FLT_MIN : DBL_MIN;
    return value->carried + value->roundings * (roundoff(node) * value->magnitude + flushed);
}

static harness_value known(long double value)
{
    return (harness_value){value, fabsl(value), 0, 0};
}

static harness_value uncertain(long double value)
{
    return (harness_value){value, fabsl(value), 0, INFINITY};
}

static harness_value load(const harness_node *node, const harness_point *point, const harness_value *values)
{
    if (point->family < 0)
        return known(NAN);
    const patus_layout *layout = harness_layout(point->bench, node->index);
    long at[PATUS_MAX_AXES] = {0};
    for (int axis = 0; axis < harness.kernel->axes; axis++) {
        int fixed = node->operands[axis];
        at[axis] = fixed < 0 ? point->at[axis] + node->offset[axis] : patus_whole((double)values[fixed].value);
        if (at[axis] < layout->low[axis] || at[axis] > layout->high[axis])
            return known(NAN); /* under a condition that does not hold */
    }
    char *buffer = harness_buffer(point->bench, node->index, node->level);
    int bytes = harness_element_bytes(node->index);
    const long index = patus_offset(layout, at);
    harness_set(buffer, bytes, index, harness_made_up(point->family, node->index, node->level, at));
    harness_stretch *touched = &point->bench->touched[harness.kernel->fields[node->index].first_buffer + node->level];
    *touched = (harness_stretch){touched->end ? patus_lesser(touched->first, index) : index,
                                 patus_greater(touched->end, index + 1)};
    return known(harness_get(buffer, bytes, index));
}

/* Small whole numbers add and multiply without rounding, which lets the rules of an automaton be decided. */
static bool is_exact(const harness_node *node, const harness_value *value)
{
    return !value->roundings && !value->carried && value->value == floorl(value->value) &&
           value->magnitude * roundoff(node) < 1;
}

static harness_value arithmetic(const harness_node *node, harness_value a, harness_value b)
{
    harness_value result = {0, 0, a.roundings + b.roundings + 1, a.carried + b.carried};
    bool exact = node->type == HARNESS_EXACT; /* the kernel works these out in double, just as they are written */
    long double error_b = harness_error(node, &b);
    switch (node->op) {
    case HARNESS_MULTIPLY:
        result.value = exact ? (double)a.value * (double)b.value : a.value * b.value;
        result.magnitude = a.magnitude * b.magnitude;
        result.carried = a.carried * (b.magnitude + b.carried) + b.carried * a.magnitude;
        break;
    case HARNESS_DIVIDE:
        result.value = exact ? (double)a.value / (double)b.value : a.value / b.value;
        result.magnitude = a.magnitude / fabsl(b.value);
        result.roundings = a.roundings + 2;
        result.carried =
            2 * error_b > fabsl(b.value) ? INFINITY : 2 * (a.carried + result.magnitude * error_b) / fabsl(b.value);
        break;
    default:
        b.value = node->op == HARNESS_SUBTRACT ? -b.value : b.value;
        result.value = exact ? (double)a.value + (double)b.value : a.value + b.value;
        result.magnitude = a.magnitude + b.magnitude;
    }
    bool unrounded = exact ? !harness_error(node, &a) && !error_b
                           : node->op != HARNESS_DIVIDE && is_exact(node, &a) && is_exact(node, &b) &&
                                 result.magnitude * roundoff(node) < 1;
    if (unrounded)
        result.roundings = result.carried = 0;
    return result;
}

/* The error of each operand is passed through the function itself, which also finds a jump within its reach. A
 * library's vector functions are good to 4 units in the last place, and a power by multiplying to 8. */
static harness_value call(const harness_node *node, const harness_value *operands, const long double *errors)
{
    long double at[PATUS_MAX_AXES] = {0};
    for (int i = 0; i < node->arity; i++)
        at[i] = operands[i].value;
    harness_value result = known(node->function(at));
    bool exact = is_exact(node, &result);
    for (int i = 0; i < node->arity; i++) {
        long double change = 0;
        for (int side = -1; side <= 1 && errors[i]; side += 2) {
            at[i] = operands[i].value + side * errors[i];
            change = patus_maxl(change, fabsl(node->function(at) - result.value));
        }
        at[i] = operands[i].value;
        result.carried += errors[i] > 0.1L ? INFINITY : 2 * change;
        result.magnitude += node->index ? fabsl(at[i]) : 0; /* terms may cancel inside a user's function */
        exact &= !errors[i];
    }
    result.roundings = exact && !node->index && node->arity == 1 ? 0 : 10;
    if (exact && !node->index && node->arity == 2 && is_exact(node, &operands[0]) && is_exact(node, &operands[1]))
        result.roundings = 0;
    return result;
}

static harness_value compare(harness_op op, long double a, long double b, long double error)
{
    bool truth = op == HARNESS_LESS ? a < b : op == HARNESS_LESS_EQUAL ? a <= b : (a == b) == (op == HARNESS_EQUAL);
    return error != 0 && !(fabsl(a - b) > error) ? uncertain(truth) : known(truth);
}

static harness_value cast(const harness_node *node, harness_value a, long double error)
{
    if (error == 0)
        return known(node->type == HARNESS_FLOAT ? (float)a.value : a.value);
    return (harness_value){a.value, fabsl(a.value), 1, error};
}

static harness_value operate(const harness_node *node, const harness_value *operands, const long double *errors)
{
    harness_value a = operands[0], b = operands[1];
    switch (node->op) {
    case HARNESS_CAST: return cast(node, a, errors[0]);
    case HARNESS_NEGATE: return (harness_value){-a.value, a.magnitude, a.roundings, a.carried};
    case HARNESS_CALL: return call(node, operands, errors);
    case HARNESS_SELECT: return errors[0] ? uncertain(b.value) : operands[a.value ? 1 : 2];
    case HARNESS_NOT: return errors[0] ? uncertain(!a.value) : known(!a.value);
    case HARNESS_AND:
    case HARNESS_OR: {
        bool decides = node->op == HARNESS_OR;
        if ((!errors[0] && a.value == decides) || (!errors[1] && b.value == decides))
            return known(decides);
        return errors[0] || errors[1] ? uncertain(0) : known(!decides);
    }
    default:
        return node->op >= HARNESS_LESS ? compare(node->op, a.value, b.value, errors[0] + errors[1])
                                        : arithmetic(node, a, b);
    }
}

static harness_value leaf(const harness_node *node, const harness_point *point, const harness_value *values)
{
    const harness_bench *bench = point->bench;
    switch (node->op) {
    case HARNESS_SIZE: return known(bench->sizes[node->index]);
    case HARNESS_PARAM: return cast(node, known(bench->params[node->index]), 0);
    case HARNESS_STEP: return known(point->step);
    case HARNESS_AXIS: return known(point->at[node->index]);
    case HARNESS_LOAD: return load(node, point, values);
    default: return known(node->value);
    }
}

void harness_evaluate(const harness_node *nodes, int count, const harness_point *point, harness_value *values)
{
    for (int at = 0; at < count; at++) {
        const harness_node *node = &nodes[at];
        harness_value operands[PATUS_MAX_AXES] = {{0, 0, 0, 0}};
        long double errors[PATUS_MAX_AXES] = {0};
        for (int i = 0; i < node->arity; i++) {
            operands[i] = values[node->operands[i]];
            errors[i] = harness_error(&nodes[node->operands[i]], &operands[i]);
        }
        harness_value *value = &values[at];
        *value = node->arity ? operate(node, operands, errors) : leaf(node, point, values);
        /* What overflows the kernel's own type, or is not a number, proves nothing. */
        if (!(value->magnitude <= (node->type == HARNESS_FLOAT ? FLT_MAX : DBL_MAX) / 4) || isnan(value->carried))
            *value = (harness_value){value->value, 0, 0, INFINITY};
    }
}
