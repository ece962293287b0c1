"""Seeded random ways to run a stencil, none of which may change a bit of its grids."""

import support

from .interpreter import AXES


def block(random, axis):
    return random.choice([1, 3, 8, 16, 17, 32, 1000] if axis == "x" else [1, 2, 3, 4, 5, 7, 1000])


def shipped(random, axes, strategy):
    vectors = {"simple": [], "cacheblocked2": ["cbv", "cbw"]}.get(strategy, ["cb"])
    words = [f"{name}_{axis}={block(random, axis)}" for name in vectors for axis in axes]
    other = (
        f"depth={random.choice([1, 2, 3, 4, 5, 16])}" if strategy == "timetiled" else f"chunk={random.randint(1, 4)}"
    )
    return [f"--strategy={strategy}", *words, other]


def nest(random, axes, tile_time):
    """The text of a strategy: up to two subdomain loops and a plane loop round the point loop, in any direction."""
    kinds = ["subdomain"] * random.randint(int(tile_time), 2) + ["plane"] * (random.random() < 0.3) + ["point"]
    depth = random.randint(2, 5) if tile_time else 1
    lines, outer, time = [f"for t = 1 .. stencil.t_max by {depth}"], "g", "t"
    parallel = 0 if tile_time else random.randrange(len(kinds) + 1)
    for index, kind in enumerate(kinds):
        name, tiles_time = f"part{index}", tile_time and index == 0
        sizes = f"({', '.join(str(block(random, axis)) for axis in axes)})" * (kind == "subdomain")
        line = f"for {kind} {name}{sizes} in {outer}(:; {time})"
        if kind != "plane" and random.random() < 0.4:
            line += f" order ({', '.join(random.sample(axes, len(axes)))})"
        if kind != "plane" and not tiles_time and random.random() < 0.3:
            line += f" reverse {random.choice(axes)}"
        if index == parallel:
            line += random.choice([" parallel", " parallel schedule 2"])
        lines += [line] + [f"for s = t .. t + {depth - 1}"] * tiles_time
        outer, time = outer if kind == "point" else name, "s" if tile_time else "t"
    lines.append(f"{outer}[{name}; {time}+1] = stencil({outer}[{name}; {time}]);")
    return "strategy nest (domain g)\n{\n" + "".join(f"{'    ' * i}{s}\n" for i, s in enumerate(lines, 1)) + "}\n"


def schedule(random, folder, axis_count, strategy=None, may_tile_time=True):
    """Options for `patus run`. Without a `strategy`, one is picked, or made up and written to the folder."""
    axes = AXES[:axis_count]
    strategy = strategy or random.choice([*support.STRATEGIES, None, None])
    if strategy:
        words = shipped(random, axes, strategy)
    else:
        (folder / "nest.stg").write_text(nest(random, axes, may_tile_time and random.random() < 0.5))
        words = ["--strategy=nest.stg"]
    factors = [1] * min(axis_count, 3)
    for axis in random.choices(range(len(factors)), k=random.randint(0, 2)):
        factors[axis] += 1
    unroll = ":".join(map(str, factors + [1] * (axis_count == 1)))
    words += [f"--unroll={unroll}", f"grouping={random.randint(0, 2)}", f"--threads={random.randint(1, 4)}"]
    return [
        *words,
        f"streaming={random.randint(0, 1)}",
        f"prefetch={random.choice([0, 512])}",
        f"padding={random.randint(0, 63)}",
        f"strip={random.choice([0, 0, 5, 32])}",
        f"part={random.choice([0, 1, 3, 16])}",
    ]


def gpu_schedule(random, axis_count):
    """Options for `patus run` on a GPU: a time tile of any shape, which a stencil that allows none ignores."""
    cells = [random.choice([1, 1, 2, 3, 4]), random.choice([1, 2, 3]) if axis_count > 2 else 1]
    words = [f"cb_x={random.choice([24, 32, 45])}", f"planes={random.choice([1, 3, 8, 1000])}"]
    words += [f"cb_y={random.choice([13, 16, 20])}"] * (axis_count > 2)
    words += ["--strategy=streamed"]
    return [*words, f"depth={random.choice([1, 2, 2, 3, 4])}", "--unroll={}:{}:1".format(*cells)]
