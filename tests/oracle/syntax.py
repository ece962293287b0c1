"""Parses valid stencils. It diagnoses nothing: that is the compiler's job."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
TOKEN = re.compile(r"(?:\d+(?:\.(?!\.)\d*)?|\.\d+)(?:[eE][-+]?\d+)?f?|\w+|\.\.|&&|\|\||[-+*<>=!]=|\S")
COMPARISONS = ("<", "<=", ">", ">=", "==", "=", "!=")
TYPES = ("float", "double")


class Call(NamedTuple):
    """A function or an operator. The other leaves of an expression are floats and names."""

    function: str
    arguments: list


class Access(NamedTuple):
    """`name[a, b; c; d : condition]`, with one list in `parts` between each pair of semicolons."""

    name: str
    parts: list
    condition: object


class Set(NamedTuple):
    ranges: dict
    constraint: object
    function: str
    body: object


class Assignment(NamedTuple):
    """The target is an Access, or the name of a result."""

    target: object
    operator: str
    value: object


@dataclass
class Variable:
    """An argument or a local. `extents` and `elements` are lists of (low, high)."""

    kind: str
    type: str
    name: str
    const: bool
    extents: list
    elements: list
    value: object


@dataclass
class Stencil:
    name: str
    arguments: dict = field(default_factory=dict)
    domain: list = field(default_factory=list)
    steps: object = 1.0
    proceed: object = 1.0
    check_every: object = 1.0
    initial: list = field(default_factory=list)
    operation: list = field(default_factory=list)
    boundaries: list = field(default_factory=list)
    periodic: list = field(default_factory=list)


def conjuncts(node):
    if isinstance(node, Call) and node.function == "&&":
        return [part for argument in node.arguments for part in conjuncts(argument)]
    return [node]


def conjunction(nodes):
    return Call("&&", [nodes[0], conjunction(nodes[1:])]) if len(nodes) > 1 else nodes[0] if nodes else 1.0


class Parser:
    def __init__(self, text):
        self.tokens = TOKEN.findall(COMMENT.sub(" ", text))[::-1]

    def peek(self):
        return self.tokens[-1] if self.tokens else None

    def take(self):
        return self.tokens.pop()

    def accept(self, *choices):
        return self.take() if self.peek() in choices else None

    def expect(self, *words):
        for word in words:
            assert self.accept(word), f"expected {word} before {' '.join(self.tokens[:-8:-1])}"

    def separated(self, item, separator=",", end=None):
        items = [item()]
        while self.accept(separator):
            items.append(item())
        if end:
            self.expect(end)
        return items

    def stencil(self):
        self.expect("stencil")
        stencil = Stencil(self.take())
        self.arguments(stencil)
        self.expect("{")
        while not self.accept("}"):
            self.part(stencil, self.take())
        return stencil

    def part(self, stencil, word):
        if word == "domainsize":
            self.accept("=")
            self.expect("(")
            stencil.domain = self.separated(self.range, end=")")
        elif word == "t_max":
            self.expect("=")
            stencil.steps = self.expression()
        elif word == "iterate":
            self.iterate(stencil)
        elif word == "options":
            while self.take() != "}":
                pass
        else:
            self.arguments(stencil)
            setattr(stencil, word, self.block(stencil))
        self.accept(";")

    def iterate(self, stencil):
        self.expect("while")
        tests = conjuncts(self.expression())
        bounds = [test for test in tests if test.function == "<" and test.arguments[0] == "t"]
        stencil.steps = bounds[0].arguments[1] if bounds else float("inf")
        stencil.proceed = conjunction([test for test in tests if test not in bounds])
        if self.accept("check"):
            self.expect("every")
            stencil.check_every = self.expression()

    def arguments(self, stencil):
        if self.accept("("):
            stencil.arguments = {argument.name: argument for argument in self.separated(self.variable, end=")")}

    def variable(self):
        const, type = bool(self.accept("const")), self.take()
        kind, name = self.accept("grid", "param", "result") or "local", self.take()
        extents = self.separated(self.range, end=")") if self.accept("(") else []
        elements = self.separated(self.range, end="]") if self.accept("[") else []
        return Variable(kind, type, name, const, extents, elements, self.values() if self.accept("=") else None)

    def values(self):
        """An expression, or nested lists of them."""
        if self.peek() == "{" and self.tokens[-3] != "=":
            self.take()
            return self.separated(self.values, end="}")
        return self.expression()

    def range(self):
        first = self.expression()
        return (first, self.expression()) if self.accept("..") else (0.0, Call("-", [first, 1.0]))

    def block(self, stencil):
        """A list of statements, in which each part of a sequence is a list."""
        statements = []
        self.expect("{")
        while not self.accept("}"):
            if self.accept("sequence"):
                self.expect("(")
                statements += self.separated(lambda: self.block(stencil), end=")")
            elif self.accept("periodic"):
                stencil.periodic += self.separated(self.take)
            elif self.peek() in TYPES:
                statements.append(self.variable())
            else:
                statements.append(Assignment(self.primary(), self.take(), self.expression()))
            self.expect(";")
        return statements

    def expression(self):
        test = self.infix(["||"], lambda: self.infix(["&&"], self.comparison))
        if not self.accept("?"):
            return test
        chosen = self.expression()
        self.expect(":")
        return Call("?", [test, chosen, self.expression()])

    def infix(self, operators, operand):
        left = operand()
        while operator := self.accept(*operators):
            left = Call(operator, [left, operand()])
        return left

    def comparison(self):
        left, links = self.sum(), []
        while operator := self.accept(*COMPARISONS):
            right = self.sum()
            links.append(Call(operator, [left, right]))
            left = right
        return conjunction(links) if links else left

    def sum(self):
        return self.infix(["+", "-"], lambda: self.infix(["*", "/", "%"], self.unary))

    def unary(self):
        if operator := self.accept("-", "+", "!"):
            return Call("unary" + operator, [self.unary()])
        base = self.primary()
        return Call("^", [base, self.unary()]) if self.accept("^") else base

    def primary(self):
        token = self.take()
        if token == "(":
            return self.separated(self.expression, end=")")[0]
        if token == "{":
            return self.set()
        if token[0] in "0123456789.":
            return float(token.removesuffix("f"))
        if self.accept("("):
            return Call(token, self.separated(self.expression, end=")"))
        if self.accept("["):
            parts = self.separated(lambda: self.separated(self.expression), ";")
            return Access(token, parts, self.condition("]"))
        return token

    def condition(self, end):
        tests = self.separated(self.expression) if self.accept(":") else []
        self.expect(end)
        return conjunction(tests)

    def set(self):
        ranges = dict(self.separated(self.binding))
        constraint = self.condition("}")
        function, (body,) = self.primary()
        return Set(ranges, constraint, function, body)

    def binding(self):
        name = self.take()
        self.expect("=")
        return name, self.range()


def parse(text):
    """The stencils of a file, by name."""
    parser, stencils = Parser(text), []
    while parser.peek():
        stencils.append(parser.stencil())
    return {stencil.name: stencil for stencil in stencils}
