"""Runs under mpiexec: takes kernels through many decompositions and modes, and compares each with one process.

Its argument is a JSON file with a list of cases. It prints a JSON list with what happened in each run.
"""

import importlib.util
import json
import random
import sys
import time
from pathlib import Path

import numpy as np
from mpi4py import MPI

WORLD = MPI.COMM_WORLD
COUNTS = [8, 4, 3, 2, 1]
SPOILT = 12345.0


def load(folder):
    (path,) = Path(folder).glob("*_kernel.py")
    spec = importlib.util.spec_from_file_location(Path(folder).name, path)
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def fields(module):
    for name, grid in module.Plan._kernel.grids.items():
        for element, field in zip(np.ndindex(grid.shape), grid.fields, strict=True):
            if field.levels:
                yield name, element, field


class Simulation:
    """A plan and its grids, on the host or on a device."""

    def __init__(self, module, plan):
        self.module, self.plan, self.grids = module, plan, plan.allocate()
        self.on_device = hasattr(plan, "upload")

    def box(self, name):
        shape = self.grids._shape(self.module.Plan._kernel.grids[name])
        return [range(low, low + length) for low, length in zip(self.grids.low(name), shape, strict=True)]

    def fill(self, array_for):
        """Sets each level to `array_for(name, element, level)`."""
        nested = {}
        for name, element, field in fields(self.module):
            levels = [array_for(name, element, level) for level in range(field.levels)]
            shape = self.module.Plan._kernel.grids[name].shape
            nested.setdefault(name, np.full(shape, None))[element] = tuple(levels)
            for level, array in enumerate([] if self.on_device else levels):
                self.grids.pack(array, name, *element, level=level)
        if self.on_device:
            self.plan.upload(self.grids, **{name: arrays.tolist() for name, arrays in nested.items()})

    def levels(self):
        """The levels that carry over; of a device's, the newest."""
        for name, element, field in fields(self.module):
            if self.on_device:
                yield name, self.plan.download(self.grids, name, *element)
            for level in range(0 if self.on_device else field.newest + 1):
                yield name, self.grids.unpack(name, *element, level=level)

    def run(self, initialise, calls):
        if initialise:
            self.plan.initialize(self.grids)
        return [self.plan.run(self.grids, steps) for steps in calls]


def part(box, within):
    return tuple(
        slice(a.start - b.start, a.stop - b.start) if a else slice(0) for a, b in zip(box, within, strict=True)
    )


def own_cells(plan, whole, held):
    """The share, with all that lies outside the domain beside it."""
    return [
        range(
            max(cells.start, along.start) if place else cells.start,
            min(cells.stop, along.stop) if place < count - 1 else cells.stop,
        )
        if cells != mine
        else cells
        for cells, mine, along, place, count in zip(whole, held, plan.share, plan.place, plan.ranks, strict=True)
    ]


def own_share(chooser, comm, domain, ranks):
    """Uneven shares, which the ranks hold in no particular order."""
    order = chooser.sample(range(comm.size), comm.size)
    share = []
    for along, count, place in zip(domain, ranks, np.unravel_index(order[comm.rank], ranks), strict=True):
        slack = len(along) // count // 4
        inner = [along.start + len(along) * i // count + chooser.randint(-slack, slack) for i in range(1, count)]
        share.append(range(*[along.start, *inner, along.stop][place : place + 2]))
    return share


def factorise(chooser, count, axes):
    ranks = [1] * axes
    for prime in {1: [], 2: [2], 3: [3], 4: [2, 2], 8: [2, 2, 2]}[count]:
        ranks[chooser.randrange(axes)] *= prime
    return ranks


def make_plan(module, comm, chooser, values, domain, notes):
    """Asks for a random decomposition, and for less and less of it while the kernel refuses."""
    ranks = factorise(chooser, comm.size, len(domain))
    grid = {f"ranks_{axis}": count for axis, count in zip("xyzuvw", reversed(ranks), strict=False)}
    share = own_share(chooser, comm, domain, ranks) if chooser.random() < 0.4 else None
    halo = chooser.choice([1, 2, 2, 3, 4, 7])
    for own, wanted in [
        (share, {**grid, "halo": halo}),
        (share, {**grid, "halo": min(halo, 2)}),
        (None, {"halo": 2}),
        (None, {}),
    ]:
        try:
            notes.update(wanted, own=own is not None)
            return module.Plan(comm, own, **values, **wanted)
        except module.Error as error:
            if error.status not in ("PATUS_THIN_SHARE", "PATUS_BAD_RANKS"):
                raise
            notes["refused"] = str(error)
    return None


class Reference:
    """The run of one process, from random levels whose borders are equal or are not."""

    def __init__(self, module, plan, steps, variant):
        self.initialise = variant == 2
        self.calls = [[steps], [1, steps - 1], [steps - 2, 2]][variant]
        one = Simulation(module, plan)
        generator, self.start = np.random.default_rng(variant), {}
        self.domain, self.boxes = one.plan.share, {name: one.box(name) for name, _, _ in fields(module)}
        for name, element, field in fields(module):
            for level in range(field.levels):
                array = generator.uniform(0.25, 0.75, [len(along) for along in self.boxes[name]])
                array = array.astype(module.Plan._kernel.grids[name].code) / (1 if field.written else 8)
                self.start[name, element, level] = self.start[name, element, 0] if level and variant != 1 else array
        one.fill(lambda *key: self.start[key])
        self.results, self.levels = one.run(self.initialise, self.calls), list(one.levels())

    def compare(self, module, plan):
        """What differs on this rank. Its halos start wrong, so only an exchange can make them right."""
        many = Simulation(module, plan)
        own = {name: own_cells(plan, whole, many.box(name)) for name, whole in self.boxes.items()}

        def start(name, element, level):
            array = np.full([len(along) for along in many.box(name)], SPOILT, self.start[name, element, level].dtype)
            array[part(own[name], many.box(name))] = self.start[name, element, level][part(own[name], self.boxes[name])]
            return array

        many.fill(start)
        results = many.run(self.initialise, self.calls)
        faults = [] if repr(results) == repr(self.results) else [f"results {results}, not {self.results}"]
        for (name, got), (_, wanted) in zip(many.levels(), self.levels, strict=True):
            got, wanted = got[part(own[name], many.box(name))], wanted[part(own[name], self.boxes[name])]
            bits = f"u{got.itemsize}"
            wrong = np.argwhere((got.view(bits) != wanted.view(bits)) & ~(np.isnan(got) & np.isnan(wanted)))
            if len(wrong):
                faults.append(f"{name} on {plan.share}: {len(wrong)} cells from {wrong[0]} to {wrong[-1]}")
        return faults


def try_case(case, module, references, comm):
    chooser = random.Random(f"{case['name']} {comm.size}")
    for turn in range(case["turns"]):
        number = turn + case["turns"] * COUNTS.index(comm.size) + len(case["name"])
        mode = {name: number >> bit & 1 for bit, name in enumerate(["overlap", "one_sided", "datatypes"])}
        mode.update(threads=chooser.choice([1, 1, 2, 3]), grouping=chooser.randrange(3))
        reference = chooser.choice(references)
        numbers = float(np.mean([np.isfinite(array).mean() for _, array in reference.levels if array.size]))
        notes, faults = {"case": case["name"], "count": comm.size, **mode, "calls": reference.calls}, []
        if plan := make_plan(module, comm, chooser, {**case["values"], **mode}, reference.domain, notes):
            with plan:
                faults = reference.compare(module, plan)
                notes.update(ranks=plan.ranks, halo=plan.halo, refused=None)
        yield {**notes, "numbers": numbers, "faults": comm.reduce(faults)}


def rest():
    """A barrier that leaves the cores to the ranks that have work."""
    request = WORLD.Ibarrier()
    while not request.Test():
        time.sleep(0.01)


def references_of(case, module):
    plan = module.Plan(**case["values"])
    return [Reference(module, plan, case["steps"], variant) for variant in range(3)]


def main():
    cases = [(case, load(case["folder"])) for case in json.loads(Path(sys.argv[1]).read_text())]
    references = [references_of(*pair) for pair in cases] if WORLD.rank == 0 else None
    rest()
    references, runs = WORLD.bcast(references), []
    for count in COUNTS:
        comm = WORLD.Split(0 if WORLD.rank < count else MPI.UNDEFINED)
        for pair, known in zip(cases, references, strict=True):
            runs += try_case(*pair, known, comm) if comm != MPI.COMM_NULL else []
        rest()
    if WORLD.rank == 0:
        print(json.dumps(runs))


if __name__ == "__main__":
    main()
