"""Evaluates expressions as written, in double, at many points at once.

A scope maps a name to a number, to an array with one value for each point, or to a function that answers an Access.
"""

import functools
import itertools
import math

import numpy as np

from .syntax import Access, Call, Set

DTYPES = {"float": np.float32, "double": np.float64}
# fmt: off
FUNCTIONS = {
    "+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "%": np.mod, "^": np.power,
    "<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal,
    "==": np.equal, "=": np.equal, "!=": np.not_equal, "&&": np.logical_and, "||": np.logical_or,
    "unary-": np.negative, "unary+": np.positive, "unary!": np.logical_not, "?": np.where,
    "min": np.minimum, "max": np.maximum, "pow": np.power, "remainder": np.vectorize(math.remainder),
    "round": lambda a: np.trunc(a + np.copysign(0.5, a)), "nearbyint": np.rint,
    "fma": lambda a, b, c: a * b + c, "fdim": lambda a, b: np.maximum(a - b, 0),
    "tgamma": np.vectorize(math.gamma),
    **{name: np.vectorize(getattr(math, name)) for name in ["erf", "erfc", "lgamma"]},
    **{"a" + name: getattr(np, "arc" + name) for name in "sin cos tan tan2 sinh cosh tanh".split()},
    **{name: getattr(np, name) for name in """sin cos tan sinh cosh tanh exp exp2 expm1 log log2 log10 log1p sqrt cbrt
                                              hypot abs fabs floor ceil trunc rint fmod fmin fmax copysign""".split()},
}
# fmt: on
FOLDS = {"sum": (np.add, 0.0), "product": (np.multiply, 1.0), "min": (np.minimum, np.inf), "max": (np.maximum, -np.inf)}
FOLDS["prod"] = FOLDS["product"]


def evaluate(node, scope):
    match node:
        case float():
            return node
        case str():
            return scope[node]
        case Access():
            return scope[node.name, "[]"](node, scope)
        case Call(function, arguments):
            apply = FUNCTIONS.get(function) or FUNCTIONS[function.removesuffix("f")]
            with np.errstate(all="ignore"):
                return np.asarray(apply(*(evaluate(argument, scope) for argument in arguments)), np.float64)
        case Set():
            fold, identity = FOLDS[node.function]
            return functools.reduce(fold, (evaluate(node.body, inner) for inner in members(node, scope)), identity)


def whole(node, scope):
    return math.floor(evaluate(node, scope))


def span(bounds, scope):
    return range(whole(bounds[0], scope), whole(bounds[1], scope) + 1)


def members(node, scope):
    """A scope for each member of a set. A range may use the indices before it."""
    scopes = [scope]
    for name, bounds in node.ranges.items():
        scopes = [{**outer, name: float(index)} for outer in scopes for index in span(bounds, outer)]
    return [inner for inner in scopes if evaluate(node.constraint, inner)]


def accesses(node, scope):
    """Every Access under a statement or an expression, with sets expanded, each with its scope."""
    if isinstance(node, Set):
        for inner in members(node, scope):
            yield from accesses(node.body, inner)
    elif isinstance(node, list | tuple):
        if isinstance(node, Access):
            yield node, scope
        for child in node:
            yield from accesses(child, scope)
    elif hasattr(node, "value"):
        yield from accesses(node.value, scope)


def flatten(values):
    return [leaf for value in values for leaf in flatten(value)] if isinstance(values, list) else [values]


def declare(variable, scope, given=None):
    """Adds a param or a local to the scope, rounded to its type."""
    values = [evaluate(node, scope) for node in flatten(variable.value)] if given is None else np.ravel(given)
    values = [np.asarray(value, DTYPES[variable.type]).astype(np.float64) for value in values]
    if not variable.elements:
        scope[variable.name] = values[0]
        return
    table = dict(zip(itertools.product(*(span(bounds, scope) for bounds in variable.elements)), values, strict=True))
    scope[variable.name, "[]"] = lambda access, inner: table[tuple(whole(node, inner) for node in access.parts[0])]
