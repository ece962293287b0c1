"""Runs a stencil one statement at a time over all of a stage's points, which is right for any stencil without a race.

Values are rounded only where they are stored. A read outside a grid gives NaN, which agrees with nothing.
"""

import itertools
import math

import numpy as np

from .expressions import DTYPES, FOLDS, FUNCTIONS, accesses, declare, evaluate, span, whole
from .syntax import Access, Assignment, Variable, parse

AXES = "xyzuvw"


class Grid:
    """An argument's extents and, for each element, a buffer for each time level, indexed [x, y, z]."""

    def __init__(self, variable, scope):
        self.variable = variable
        self.extents = [span(bounds, scope) for bounds in variable.extents]
        self.element_ranges = [span(bounds, scope) for bounds in variable.elements]
        self.buffers = {element: {} for element in itertools.product(*self.element_ranges)}
        self.written = set()

    @property
    def shape(self):
        """As an .npy file holds it."""
        return tuple(len(indices) for indices in self.element_ranges + self.extents[::-1])

    @property
    def levels(self):
        return sorted({level for buffers in self.buffers.values() for level in buffers})

    def allocate(self):
        for buffers in self.buffers.values():
            for level in range(min(buffers, default=0), max(buffers, default=0) + 1):
                buffers[level] = np.zeros([len(extent) for extent in self.extents], DTYPES[self.variable.type])

    def fill(self, array, only=None):
        array = np.reshape(array, (len(self.buffers), *self.shape[len(self.element_ranges) :]))
        for buffers, values in zip(self.buffers.values(), array, strict=True):
            for level in buffers:
                if only in (None, level):
                    buffers[level][...] = values.T

    def newest(self):
        arrays = [buffers[max(min(buffers), max(buffers) - 1)].T for buffers in self.buffers.values()]
        return np.reshape(arrays, self.shape)

    def cells(self, coordinates):
        """Array indices for coordinates, clipped to the extents, and which of them needed no clipping."""
        raw = np.array([c - extent.start for c, extent in zip(coordinates, self.extents, strict=True)], int)
        clipped = np.array([np.clip(c, 0, len(extent) - 1) for c, extent in zip(raw, self.extents, strict=True)])
        return tuple(clipped), (raw == clipped).all(axis=0)


class Interpreter:
    """One stencil with its sizes and params fixed. `grids` gives the shapes that `run` takes and returns."""

    def __init__(self, text, values, name=None):
        stencils = parse(text)
        self.stencil = stencil = stencils[name or next(iter(stencils))]
        self.scope = {"pi": math.pi, "π": math.pi, "t": 0.0, **values}
        self.grids = {}
        for variable in stencil.arguments.values():
            if variable.kind == "param":
                declare(variable, self.scope, values.get(variable.name))
            elif variable.kind == "grid":
                self.grids[variable.name] = Grid(variable, self.scope)
                self.scope[variable.name, "[]"] = self.read
        self.stages = self.split(stencil.operation, [])
        self.rules = [stage[-1] for stage in self.split([[rule] for rule in stencil.boundaries], [])]
        self.analyse()
        self.history = []

    def split(self, statements, known):
        """A block's stages. Each starts with the locals that were declared before it."""
        stages, current = [], list(known)
        for statement in statements:
            if isinstance(statement, Variable):
                known = [*known, statement]
                current.append(statement)
            elif isinstance(statement, list) or self.is_source(statement):
                inner = self.split(statement, known) if isinstance(statement, list) else [[*known, statement]]
                stages, current = [*stages, current, *inner], list(known)
            else:
                current.append(statement)
        return [stage for stage in [*stages, current] if any(isinstance(item, Assignment) for item in stage)]

    def is_source(self, statement):
        target = statement.target
        return isinstance(target, Access) and not all(itertools.starmap(self.is_relative, enumerate(target.parts[0])))

    def is_relative(self, axis, node):
        if isinstance(node, list | tuple):
            return any(self.is_relative(axis, child) for child in node)
        return node in (AXES[axis], f"x{axis}") and node not in self.scope

    def at(self, coordinates):
        """The scope in which the axes have these values."""
        return {name: c for axis, c in enumerate(coordinates) for name in (AXES[axis], f"x{axis}")} | self.scope

    def over(self, box):
        return self.at([c.ravel().astype(float) for c in np.meshgrid(*box, indexing="ij")])

    def locate(self, access, scope):
        """The grid, element and time level that an access names."""
        grid, parts = self.grids[access.name], access.parts[1:]
        element = tuple(whole(node, scope) for node in parts.pop()) if grid.element_ranges else ()
        return grid, element, whole(parts[0][0], {**scope, "t": 0.0}) if parts else 0

    def analyse(self):
        """Finds the domain, the time levels, what is written, and the extents that are not given."""
        statements = [statement for stage in self.stages for statement in stage] + self.rules
        uses = [use for use in accesses(statements, self.at([0.0] * len(AXES))) if use[0].name in self.grids]
        default = [(1.0, f"{axis}_max") for axis in AXES[: len(uses[0][0].parts[0])]]
        self.domain = [span(bounds, self.scope) for bounds in self.stencil.domain or default]
        offsets = {name: [[0] for _ in self.domain] for name in self.grids}
        targets = [statement.target for statement in statements if isinstance(statement, Assignment)]
        for access, scope in uses:
            grid, element, level = self.locate(access, scope)
            grid.buffers[element][level] = None
            if access in targets:
                grid.written.add(element)
            for axis, node in enumerate(access.parts[0]):
                if self.is_relative(axis, node):
                    offsets[access.name][axis].append(whole(node, scope))
        for name, grid in self.grids.items():
            reach = zip(self.domain, offsets[name], strict=True)
            grid.extents = grid.extents or [range(d.start + min(o), d.stop + max(o)) for d, o in reach]
            grid.allocate()

    def coordinates(self, access, scope):
        return np.broadcast_arrays(*(np.floor(evaluate(node, scope)) for node in access.parts[0]), scope["x0"])[:-1]

    def read(self, access, scope):
        grid, element, level = self.locate(access, scope)
        cells, inside = grid.cells(self.coordinates(access, scope))
        return np.where(inside, grid.buffers[element][level][cells].astype(np.float64), np.nan)

    def region(self, target, box):
        """The scope over a box, with the axes that a target fixes held at its coordinates."""
        nodes = enumerate(target.parts[0])
        return self.over([box[axis] if self.is_relative(axis, n) else [whole(n, self.scope)] for axis, n in nodes])

    def select(self, target, scope):
        """The cells that a target names, and at which of them its condition holds."""
        cells, inside = self.grids[target.name].cells(self.coordinates(target, scope))
        chosen = inside & (evaluate(target.condition, scope) != 0)
        assert (inside | (evaluate(target.condition, scope) == 0)).all(), f"a write outside {target.name}"
        return cells, chosen

    def is_clamp(self, rule):
        """Whether a rule's condition reads a written grid, so that its cells are not known beforehand."""
        reads = accesses(rule.target.condition, self.scope)
        return any(access.name in self.grids and self.grids[access.name].written for access, _ in reads)

    def assign(self, statement, scope, rules=()):
        """Writes the target's cells, except those that one of `rules` names."""
        target, operator, node = statement
        grid, element, level = self.locate(target, scope)
        buffer = grid.buffers[element][level]
        ruled = np.zeros(buffer.shape, bool)
        for rule in rules:
            if self.locate(rule.target, self.scope)[:2] == (grid, element) and not self.is_clamp(rule):
                cells, chosen = self.select(rule.target, self.region(rule.target, self.domain))
                ruled[tuple(c[chosen] for c in cells)] = True
        cells, chosen = self.select(target, scope)
        value = evaluate(node, scope)
        if operator != "=":
            value = FUNCTIONS[operator[0]](buffer[cells].astype(np.float64), value)
        buffer[cells] = np.where(chosen & ~ruled[cells], value, buffer[cells])

    def wrap(self, grid, buffer):
        for axis, (extent, domain) in enumerate(zip(grid.extents, self.domain, strict=True)):
            if {AXES[axis], f"x{axis}"} & set(self.stencil.periodic):
                images = (np.array(extent) - domain.start) % len(domain) + domain.start
                buffer[...] = buffer.take(images - extent.start, axis)

    def stage(self, statements, rules, results):
        last = statements[-1]
        source = isinstance(last, Assignment) and self.is_source(last)
        scope = self.region(last.target, self.domain) if source else self.over(self.domain)
        for statement in statements:
            if isinstance(statement, Variable):
                declare(statement, scope)
            elif isinstance(statement.target, Access):
                self.assign(statement, scope, rules)
                grid, element, level = self.locate(statement.target, scope)
                self.wrap(grid, grid.buffers[element][level])
            else:
                fold, identity = FOLDS[statement.value.function]
                values = evaluate(statement.value.arguments[0], scope) + np.zeros_like(scope["x0"])
                results[statement.target] = float(fold.reduce(values, initial=identity))

    def changing(self):
        return [(grid, grid.buffers[element]) for grid in self.grids.values() for element in grid.written]

    def step(self):
        results = {}
        for grid, buffers in self.changing():
            if len(buffers) > 1:
                cells, inside = grid.cells(np.meshgrid(*self.domain, indexing="ij"))
                cells = tuple(c[inside] for c in cells)
                buffers[max(buffers)][cells] = buffers[max(buffers) - 1][cells]
        for statements in self.stages:
            self.stage(statements, self.rules, results)
        for index, rule in enumerate(self.rules):
            self.stage([rule], self.rules[:index], results)
        for _, buffers in self.changing():
            levels = sorted(buffers)
            buffers.update(zip(levels, [buffers[level] for level in levels[1:] + levels[:1]], strict=True))
        return results

    def initialise(self):
        known, levels_set = [], {}
        for statement in self.stencil.initial:
            if isinstance(statement, Variable):
                known.append(statement)
                continue
            grid, element, level = self.locate(statement.target, self.scope)
            scope = self.region(statement.target, grid.extents)
            for variable in known:
                declare(variable, scope)
            self.assign(statement, scope)
            levels_set.setdefault((grid, element), []).append(level)
        for (grid, element), levels in levels_set.items():
            for level, buffer in grid.buffers[element].items():
                buffer[...] = grid.buffers[element][levels[np.argmin(np.abs(np.array(levels) - level))]]

    def run(self, inputs, steps=None):
        """Every grid's newest level. `inputs` is keyed as --in is; `history` gets each step's results."""
        self.initialise()
        for key, array in inputs.items():
            name, _, level = key.partition(":")
            self.grids[name].fill(array, int(level) if level else None)
        for grid, buffers in self.changing():
            for buffer in buffers.values():
                self.wrap(grid, buffer)
        steps = evaluate(self.stencil.steps, self.scope) if steps is None else steps
        while len(self.history) + 1 <= steps:
            self.scope["t"] = float(len(self.history) + 1)
            self.history.append(self.step())
            due = len(self.history) % whole(self.stencil.check_every, self.scope) == 0
            if due and not evaluate(self.stencil.proceed, self.scope | self.history[-1]):
                break
        return {name: grid.newest() for name, grid in self.grids.items()}
