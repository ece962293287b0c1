"""Seeded random stencils that are valid and well conditioned.

Every tap has its own weight, and the weights keep values near 1. Nothing jumps at a computed value, so rounding can
never pick another branch: conditions test only coordinates, the step, and grids that are never written.
"""

import itertools
import math
import random
from dataclasses import dataclass

from .compare import Problem

# fmt: off
CHANCES = {
    "old dialect": 0.3, "numbered axes": 0.15, "default domain": 0.15, "clashing names": 0.4, "arrays of grids": 0.3,
    "locals": 0.5, "sets": 0.4, "functions": 0.35, "coordinates": 0.4, "conditions": 0.35, "ternaries": 0.3,
    "sources": 0.3, "sequence": 0.4, "red-black": 0.15, "reductions": 0.3, "early stop": 0.15, "boundaries": 0.4,
    "periodic": 0.25, "initial": 0.25,
}
PLAIN_NAMES = "a b c d e f g h k m p q r s A B C D E F G H K M P Q R S".split()
CLASHING_NAMES = """y0 j1 do new half step in U register signed index size main errno I NULL stdin restrict linux gamma
                    default class EOF long switch goto void static char this kernel tile status steps""".split()
LEVELS = [range(0, 2)] * 4 + [range(-1, 2)] * 2 + [range(-2, 2), range(-1, 1), range(0, 1), range(0, 1)]
FUNCTIONS = [
    "sin({0})", "cosf({0})", "tanh({0})", "atan({0})", "erf({0})", "exp(-{0}^2)", "fabs({0})", "abs({0} - {1}) / 2",
    "sqrt(1 + {0}^2) / 2", "log(2 + sin({0}))", "{0} / (2 + {1}^2)", "min({0}, {1})", "max({0}, -{1})", "fmax({0}, 0)",
    "hypot({0}, {1}) / 2", "pow(1 + {0}^2, -0.75)", "(2 + {0}^2)^-2", "sin({0})^3", "{0} * cos({1})", "atan2({0}, 2)",
]
# fmt: on


def shifted(text, offset):
    return f"{text}{offset:+}" if offset else text


@dataclass
class Axis:
    """The domain's bounds along an axis, as they are written."""

    name: str
    low: str
    high: str
    periodic: bool = False


@dataclass(eq=False)
class Field:
    """A grid or one element of it. On each axis, `halo` bounds its offsets and `reach` has some that surely exist."""

    name: str
    element: str
    levels: range
    written: bool
    explicit: bool
    halo: list
    reach: list


class Generator:
    def __init__(self, seed, roomy=False):
        """With `roomy`, the last axis is long enough for eight ranks."""
        self.random, self.roomy = random.Random(seed), roomy
        self.features = {feature for feature, chance in CHANCES.items() if self.chance(chance)}
        self.names = self.some(PLAIN_NAMES + CLASHING_NAMES * ("clashing names" in self.features))
        self.names = [f"name{number}" for number in range(99)] + self.names
        self.values, self.arguments, self.factors, self.fields, self.results = {}, [], [], [], []
        self.locals, self.writing, self.finished = [], [], []
        self.types = self.pick([["float"], ["float"], ["double"], ["double"], ["float", "double"]])
        self.axes = self.make_axes([2, 3, 1, 2, 3, 4, 2, 3, 1, 5, 2, 3, 6][seed % 13])
        self.traits = {f"{len(self.axes)} axes", " and ".join(self.types)}
        self.make_arguments()

    def chance(self, probability):
        return self.random.random() < probability

    def uses(self, feature, probability=1):
        """Whether to use a feature here. `traits` records the ones that were used."""
        if feature in self.features and self.chance(probability):
            self.traits.add(feature)
            return True
        return False

    def pick(self, choices):
        return self.random.choice(choices)

    def between(self, low, high):
        return self.random.randint(low, high)

    def some(self, choices, count=None):
        return self.random.sample(choices, len(choices) if count is None else min(count, len(choices)))

    def number(self, low=0.3, high=1.0):
        return round(self.random.uniform(low, high), 3)

    def size(self, value):
        self.values[name := self.names.pop()] = value
        return name

    def param(self, value):
        """Declares a param, and gives it its value by default, on the command line, or there over a default."""
        name, how = self.names.pop(), self.between(0, 2)
        self.arguments.append(f"{self.pick(self.types)} param {name}" + [f" = {value}", "", " = 7"][how])
        if how:
            self.values[name] = value
        return name

    # Declarations

    def make_axes(self, count):
        axes, smallest = [], 2 if "boundaries" in self.features else 1
        for index, letter in enumerate("xyzuvw"[:count]):
            largest = [150, 75, 45, 19, 11, 9][count - 1] if index == 0 else [0, 25, 13, 6, 4, 3][count - 1]
            length = self.between(smallest, 3) if self.chance(0.1) else self.between(largest // 3 + 1, largest)
            length += 48 * (self.roomy and index == count - 1)
            name = f"x{index}" if "numbered axes" in self.features else letter
            if self.features & {"default domain", "numbered axes"} == {"default domain"}:
                self.values[f"{letter}_max"] = length
                axes.append(Axis(name, "1", f"{letter}_max"))
                continue
            low, margin = self.pick([1, 1, 1, 0, 2, -1]), self.pick([0, 0, 1, 2])
            high = str(low + length - 1) if self.chance(0.1) else shifted(self.size(low + length - 1 + margin), -margin)
            axes.append(Axis(name, self.size(low) if low > 0 and self.chance(0.1) else str(low), high))
        return axes

    def make_arguments(self):
        self.spare_names = self.some(["u", "v", "w"], self.between(0, 2))
        for _ in range(self.pick([1, 1, 2, 3])):
            self.make_grid(written=True)
        for _ in range(self.pick([0, 1, 1, 2])):
            self.make_grid(written=False)
        self.factors = [self.param(self.number()) for _ in range(self.between(0, 2))]
        if self.chance(0.3):
            name, rows = self.names.pop(), [f"{{{self.number()}, {self.number()}}}" for _ in range(2)]
            self.arguments.append(f"{self.pick(self.types)} param {name}[2, -1..0] = {{{', '.join(rows)}}}")
            self.factors += [f"{name}[0, 0]", f"{name}[1, -1]"]
            self.traits.add("arrays of params")
        if self.uses("periodic"):
            for axis in self.some(self.axes, self.between(1, 3)):
                axis.periodic = True

    def make_grid(self, written):
        name = (self.spare_names or self.names).pop()
        const, explicit = not written and self.chance(0.8), self.chance(0.5)
        radii = [0, 1, 1, 1, 2, 2, 3, 4][: 8 if len(self.axes) <= 3 else 4]
        halo = [(-self.pick(radii), self.pick(radii)) for _ in self.axes]
        reach = [set(bounds) if explicit else {0} for bounds in halo]
        suffix, elements = "", [""]
        if self.uses("arrays of grids", 0.6) and len(self.fields) < 3:
            suffix, elements = self.pick(
                [("[2]", ["0", "1"]), ("[-1..0]", ["-1", "0"]), ("[1..1, 2]", ["1, 0", "1, 1"])]
            )
        for element in elements:
            levels = self.pick(LEVELS) if written else range(0 if const else 1)
            self.fields.append(Field(name, element, levels, written, explicit, halo, reach))
            self.traits |= {f"{len(levels)} levels", "explicit extents" if explicit else "inferred extents"}
        extents = self.box(halo) if explicit else ""
        self.arguments.append(f"{'const ' * const}{self.pick(self.types)} grid {name}{extents}{suffix}")

    def box(self, halo):
        bounds = zip(self.axes, halo, strict=True)
        return "(" + ", ".join(f"{shifted(a.low, low)} .. {shifted(a.high, high)}" for a, (low, high) in bounds) + ")"

    # Expressions

    def access(self, field, level, offsets=None, fixed=None, condition="", time=None):
        """`offsets` and `fixed` map an axis's index to a number and to the text of a subscript."""
        offsets, fixed = offsets or {}, fixed or {}
        place = [fixed.get(index, shifted(axis.name, offsets.get(index))) for index, axis in enumerate(self.axes)]
        parts = [", ".join(place), (time or shifted("t", level)) if field.levels else "", field.element]
        return f"{field.name}[{'; '.join(filter(None, parts))}{condition and ' : ' + condition}]"

    def offsets(self, field):
        indices = self.some(range(len(self.axes)), self.pick([1, 1, 2, 3]))
        return {index: self.between(*field.halo[index]) for index in indices}

    def readable(self):
        """The fields and levels that the current stage may read at any offset."""
        choices = []
        for f in self.fields:
            settled = f not in self.writing and (f in self.finished or len(f.levels) <= 1)
            choices += [(f, level) for level in f.levels[:-1]] + [(f, max(f.levels, default=0))] * settled
        return choices

    def read(self):
        here = [f for f in self.writing if f in self.finished or len(f.levels) == 1]
        if here and (self.chance(0.2) or not self.readable()):
            field = self.pick(here)
            return self.access(field, field.levels[-1])
        field, level = self.pick(self.readable())
        return self.access(field, level, self.offsets(field))

    def condition(self, of_place_only=False):
        a, b = self.pick(self.axes), self.pick(self.axes)
        choices = [
            f"{a.name} < {a.high}",
            f"{a.name} != {a.low} + 1",
            f"{a.name} >= ({a.high}) / 3",
            f"{a.low} + 1 <= {a.name} <= {a.high} - 2",
            f"{a.name} > {a.low} && {b.name} < {b.high}",
            f"{a.name} == {a.low} || {b.name} == {b.high}",
            f"!({a.name} + {b.name} > {self.between(3, 12)})",
            f"({a.name} - 2 * {b.name}) % 3 == 1",
        ]
        if not of_place_only:
            choices += ["t % 2 == 1", f"{a.name} > t"]
            choices += [f"{self.access(f, 0)} > 0.25" for f in self.fields if not f.written]
        return self.pick(choices)

    def set_term(self):
        field, level = self.pick(self.readable())
        indices = dict(zip("ij", self.some(range(len(self.axes)), 2), strict=False))
        ranges = {name: (max(field.halo[i][0], -2), min(field.halo[i][1], 1)) for name, i in indices.items()}
        count = math.prod(high - low + 1 for low, high in ranges.values())
        header = ", ".join(f"{name} = {low}..{high}" for name, (low, high) in ranges.items())
        header += self.pick(["", " : abs(i) + abs(j) <= 2", " : i != 1 || j = 0, i + j < 2"]) * (len(indices) == 2)
        tap = self.access(field, level, fixed={i: f"{self.axes[i].name}+{name}" for name, i in indices.items()})
        weight = "(7 + 2 * i - j) / 13" if len(indices) == 2 else "(3 + i) / 4"
        choices = [f"sum({tap}) / {count}", f"sum({weight} * {tap}) / {count}", f"product(1 - {tap} / {4 * count})"]
        return f"{{ {header} }} " + self.pick([*choices, f"max({weight} * {tap})", f"min({tap})"])

    def ternary_term(self):
        first, second = self.read(), self.read()
        choices = [f"{self.condition()} ? {first} : -{second}", f"{first} > {second} ? {first} : {second}"]
        index, axis = self.pick(list(enumerate(self.axes)))
        for f, level in self.some([(f, level) for f, level in self.readable() if f.explicit and not axis.periodic], 1):
            beyond = self.access(f, level, fixed={index: shifted(axis.name, f.halo[index][0] - 1)})
            choices.append(f"{axis.name} > {axis.low} ? {beyond} : {first} - {second}")
        return f"({self.pick(choices)})"

    def coordinate_term(self):
        a, b = self.pick(self.axes), self.pick(self.axes)
        choices = [f"sin({self.number()} * {a.name} - t)", f"(({a.name} - 5) % 3) / 2", "1 / t", "t / 9"]
        return self.pick([*choices, f"({a.name} + 2 * {b.name}) / 200", f"({self.condition()}) * {self.read()}"])

    def term(self):
        if self.uses("functions", 0.3):
            return self.pick(FUNCTIONS).format(self.read(), self.read())
        if self.readable() and self.uses("sets", 0.25):
            return self.set_term()
        if self.uses("ternaries", 0.25):
            return self.ternary_term()
        if self.uses("coordinates", 0.25):
            return self.coordinate_term()
        if self.locals and self.chance(0.4):
            return self.pick(self.locals)
        if self.factors and self.chance(0.3):
            return self.pick(["{1} * {0}", "{0} / (1 + {1})"]).format(self.read(), self.pick(self.factors))
        return f"({self.read()} + {self.read()} - {self.read()}) / 2" if self.chance(0.15) else self.read()

    def blend(self, terms):
        weighted = [f"{self.pick('++-')} {self.number(0.5 / len(terms), 1.4 / len(terms))} * {term}" for term in terms]
        return " ".join(weighted).removeprefix("+ ")

    def expression(self, *terms):
        return self.blend([*terms, *(self.term() for _ in range(self.between(1, 4)))])

    # Statements

    def local(self):
        name, type = self.names.pop(), self.pick(self.types)
        if self.chance(0.7):
            line, uses = f"{type} {name} = {self.expression()};", [name]
        else:
            line, uses = f"{type} {name}[-1..0] = {{ {self.term()}, {self.term()} }};", [f"{name}[-1]", f"{name}[0]"]
        self.locals += uses
        return line

    def update(self, field):
        """An assignment that reads the field's oldest level, so that all of its levels exist."""
        offsets = self.offsets(field) if len(field.levels) > 1 and self.chance(0.6) else {}
        for index, offset in offsets.items():
            field.reach[index].add(offset)
        value = self.expression(self.access(field, field.levels[0], offsets))
        condition = self.condition() if self.uses("conditions", 0.6) else ""
        operator = self.pick(["=", "+=", "-="]) if field in self.finished else "="
        self.finished.append(field)
        return f"{self.access(field, field.levels[-1], condition=condition)} {operator} {value};"

    def reduction(self):
        self.results.append(name := self.names.pop())
        self.arguments.append(f"{self.pick(self.types)} result {name}")
        return f"{name} = {self.pick(['sum', 'sum', 'max', 'min'])}(1 / t + abs({self.expression()}));"

    def stage(self, fields, unread):
        self.writing, lines = fields, []
        for f in fields:
            while len(self.locals) < 4 and self.uses("locals", 0.5):
                lines.append(self.local())
            lines.append(self.update(f))
        while unread:
            f = unread.pop()
            target = self.access(fields[-1], fields[-1].levels[-1])
            lines[-1] = f"{lines[-1][:-1]} + {self.number(0.1, 0.2)} * {self.access(f, 0, self.offsets(f))};"
            if self.chance(0.1):
                lines.append(f"{target} *= {self.number()};")
        if self.uses("reductions", 0.7) or (not self.results and self.uses("early stop")):
            lines.append(self.reduction())
        self.writing, self.locals = [], []
        return lines

    def colours(self, field):
        """Red, then black, in place: each reads only cells of the other colour."""
        self.writing, stages = [field], []
        for colour in (0, 1):
            steps = [
                {i: step} for i, bounds in enumerate(field.halo) for step in (-1, 1) if step * bounds[step > 0] > 0
            ]
            taps = [self.access(field, field.levels[0], offsets) for offsets in self.some(steps, 4)]
            parity = f"({' + '.join(axis.name for axis in self.axes)}) % 2 == {colour}"
            stages.append([f"{self.access(field, field.levels[0], condition=parity)} = {self.expression(*taps)};"])
        self.writing = []
        return stages

    def source(self, field):
        indices = self.some(range(len(self.axes)), self.pick([6, 6, 6, 1]))
        fixed = {
            i: self.pick([a.low, a.high, f"({a.low} + {a.high}) / 2"]) for i, a in enumerate(self.axes) if i in indices
        }
        if self.chance(0.3):
            fixed[indices[0]] = f"{self.axes[indices[0]].low} + {self.param(0.5)}"
        value = self.pick([f"sin({self.number()} * t)", "t / 8", str(self.number())])
        return (
            f"{self.access(field, field.levels[-1], fixed=fixed)} {self.pick(['+=', '+=', '-=', '*=', '='])} {value};"
        )

    def operation(self):
        written, unread = [f for f in self.fields if f.written], [f for f in self.fields if not f.written]
        groups = [written]
        if self.uses("sequence"):
            cut = self.between(1, len(written))
            groups = [written[:cut], written[cut:] or self.some(written, 1)] + [self.some(written, 1)] * self.chance(
                0.3
            )
        blocks, joined = [], False
        for group in groups:
            lines = (blocks.pop() if joined else []) + self.stage(group, unread)
            sources = [self.source(self.pick(self.finished)) for _ in range(2) if self.uses("sources", 0.5)]
            blocks.append(lines + sources)
            joined = sources and self.chance(0.5)
        in_place = [f for f in written if len(f.levels) == 1]
        if in_place and not any(axis.periodic for axis in self.axes) and self.uses("red-black"):
            blocks += self.colours(self.pick(in_place))
        if len(blocks) == 1:
            return blocks[0]
        return ["sequence (", *",\n".join("{\n    " + "\n    ".join(b) + "\n}" for b in blocks).split("\n"), ");"]

    def rule(self, field, indices):
        """A rule for a face or an edge, in the halo or just inside the domain."""
        fixed, inner = {}, {}
        for index in indices:
            axis, side = self.axes[index], self.pick([-1, 1])
            near, far = (axis.low, axis.high)[::-side]
            outwards = self.between(0, max(side * offset for offset in field.reach[index]))
            fixed[index] = shifted(near, side * outwards)
            inner[index] = far if outwards and self.chance(0.1) else shifted(near, -side * (outwards == 0))
        other = self.pick([f for f in self.fields if f is not field] or [field])
        terms = [self.access(f, self.pick(f.levels or [0]), fixed=inner) for f in (field, other)]
        mirror = self.access(field, field.levels[-1], fixed=inner)
        value = self.pick([mirror, f"-{mirror}", str(self.number()), "cos(t)", self.blend([mirror, *terms])])
        free = [axis for index, axis in enumerate(self.axes) if index not in fixed]
        condition = f"{free[0].name} > {free[0].low}" if free and self.chance(0.2) else ""
        return f"{self.access(field, field.levels[-1], fixed=fixed, condition=condition)} = {value};"

    def boundaries(self):
        periodic = [axis.name for axis in self.axes if axis.periodic]
        lines = [f"periodic {', '.join(periodic)};"] * bool(periodic)
        walls = [index for index, axis in enumerate(self.axes) if not axis.periodic]
        for _ in range(self.between(1, 5) if walls and self.uses("boundaries") else 0):
            field = self.pick(self.finished)
            if self.chance(0.15):
                lines.append(f"{self.access(field, field.levels[-1], condition=self.condition())} = {self.number()};")
            else:
                lines.append(self.rule(field, self.some(walls, self.pick([1, 1, 1, 2]))))
        if "boundaries" in self.traits and self.chance(0.2):
            field, limit = self.pick(self.finished), self.number(0.1, 0.5)
            clamp = f"{self.access(field, field.levels[-1])} > {limit}"
            lines.append(f"{self.access(field, field.levels[-1], condition=clamp)} = {limit};")
        return lines

    def initial(self):
        """Sets one or two adjacent levels of some grids, and leaves the other levels to be copies."""
        lines, names = [], self.some(sorted({f.name for f in self.fields}), self.between(1, 3))
        for f, again in itertools.product(self.fields, (False, True)):
            if f.name in names and not (again and self.chance(0.5)):
                time = str((f.levels or [0])[int(again and len(f.levels) > 1)])
                phase = " + ".join(f"{self.number()} * {axis.name}" for axis in self.axes)
                lines.append(f"{self.access(f, 0, time=time)} = sin({phase} + π / 7);")
                if self.chance(0.4):
                    lines.append(f"{self.access(f, 0, time=time, condition=self.condition(True))} = {self.number()};")
        return lines

    def problem(self):
        if "red-black" in self.features:
            self.fields[0].levels = range(1)
        bodies = {"operation": self.operation(), "boundaries": self.boundaries()}
        bodies["initial"] = self.initial() if self.uses("initial") else []
        steps = self.pick([1, 2, 3, 4, 5, 6, 7, 7, 8, 9, 11])
        count = self.size(steps) if self.chance(0.3) else steps
        parts = [self.pick([f"t_max = {count};", f"iterate while t < {count};"])]
        if self.uses("early stop"):
            self.arguments.append(f"{self.pick(self.types)} param limit")
            every = self.pick(["", " check every 2", " check every 3"])
            parts = [f"iterate while t < {count} && {self.results[0]} > limit{every};"]
        if self.uses("numbered axes") or not self.uses("default domain"):
            parts.append(f"domainsize {self.pick(['= ', ''])}{self.box([(0, 0)] * len(self.axes))};")
        arguments = f" ({', '.join(self.some(self.arguments))})"
        old = self.uses("old dialect")
        self.uses("clashing names")
        for word, lines in bodies.items():
            heading = word + arguments * (old and word == "operation")
            parts += ["\n        ".join([heading + " {", *lines]) + "\n    }"] * bool(lines)
        text = "\n    ".join([f"stencil random{arguments * (not old)}\n{{", *self.some(parts)]) + "\n}\n"
        return self.with_inputs(Problem(text, self.values))

    def with_inputs(self, problem):
        """Adds the arrays, and a limit that stops the run at some step but is not close to any step's result."""
        stops = "early stop" in self.traits
        if stops:
            self.values["limit"] = -1.0
        problem.with_noise(self.between(0, 999), borders_differ=self.chance(0.5))
        if stops:
            interpreter = problem.interpreter()
            interpreter.run(problem.inputs)
            results = [step[self.results[0]] for step in interpreter.history]
            limits = [r * 1.01 for r in results if not any(math.isclose(r * 1.01, s, rel_tol=1e-3) for s in results)]
            self.values["limit"] = self.pick(limits)
        return problem
