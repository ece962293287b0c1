"""Each library stencil solves what it says: an order of convergence, a conserved quantity or a known solution."""

import numpy as np
import pytest
from numpy import cos, exp, pi, sin
from numpy.testing import assert_allclose, assert_array_equal
from support import ROOT, run


@pytest.fixture
def solve(tmp_path):
    """Runs a library stencil on a domain of `size`, x first. Returns the `outputs` grids and the report's keys."""

    def solve(name, size, outputs, inputs=None, steps=None, **params):
        values = dict(zip(("nx", "ny", "nz"), size, strict=False)) | params
        words = [f"{key}={value}" for key, value in values.items()] + ([f"--steps={steps}"] if steps else [])
        report, grids = run(tmp_path, ROOT / "stencils" / f"{name}.stc", *words, inputs=inputs, outputs=outputs.split())
        assert report["validation"] == "ok"
        return report | grids

    return solve


def mesh(size, below=0, above=None):
    """The coordinates of every cell of a grid with that much halo: [x, y, z], each laid out as the grid is."""
    axes = [np.arange(1.0 - below, n + 1 + (below if above is None else above)) for n in reversed(size)]
    return np.array(np.meshgrid(*axes, indexing="ij")[::-1])


def column(vector):
    """A vector, shaped to combine with a mesh of as many axes."""
    return np.reshape(vector, (-1,) + (1,) * len(vector))


def dot(vector, points):
    return np.tensordot(vector, points, 1)


def inner(grid, halo=1):
    return grid[(slice(halo, -halo),) * grid.ndim]


def distance(got, expected):
    return np.abs(got - expected).max()


def assert_order(order, error):
    """`error(2)`, on a grid twice as fine, is 2**order times smaller than `error(1)`."""
    assert np.log2(error(1) / error(2)) == pytest.approx(order, abs=0.25)


# Differences and interpolation


@pytest.mark.parametrize(
    ("name", "halo", "order"), [("laplacian", 1, 2), ("laplacian6", 3, 6), ("gradient", 1, 2), ("divergence", 1, 2)]
)
def test_operator_converges_on_a_plane_wave(solve, name, halo, order):
    k, direction = np.array([3.0, 2.0, 5.0]), np.array([1.0, -2.0, 4.0])

    def error(fine):
        size, h = (13 * fine, 10 * fine, 9 * fine), 0.1 / fine
        wave, phase = sin(dot(h * k, mesh(size, halo))), dot(h * k, mesh(size))
        inputs, exact = {
            "gradient": ({"u": wave}, column(k) * cos(phase)),
            "divergence": ({"field": column(direction) * wave}, k @ direction * cos(phase)),
        }.get(name, ({"u": wave}, -k @ k * sin(phase)))
        return distance(solve(name, size, "out", inputs, h=h)["out"], exact)

    assert_order(order, error)


def test_tricubic_is_exact_for_cubics(solve):
    size, random = (11, 7, 6), np.random.default_rng(1)
    cubic, shift = random.normal(size=(4, 4, 4)), random.random((3, *size[::-1]))

    def field(points):
        return np.polynomial.polynomial.polyval3d(*points / 8, cubic)

    got = solve("tricubic", size, "u", {"u": field(mesh(size, 1, 2)), **dict(zip("abc", shift, strict=True))})
    assert_allclose(got["u"][1:-2, 1:-2, 1:-2], field(mesh(size) + shift), atol=1e-12)


# Heat


@pytest.mark.parametrize(
    ("name", "axes", "diffusivity"), [("heat2d", 2, 1 / 8), ("heat3d", 3, 0.1), ("box27", 3, 0.22)]
)
def test_slowest_mode_decays_at_the_rate_of_the_heat_equation(solve, name, axes, diffusivity):
    def error(fine):
        length, steps = np.array([12, 10, 8][:axes]) * fine, 16 * fine**2
        k = pi / length
        exact = sin(column(k) * mesh(length - 1, 1)).prod(0) * exp(-diffusivity * k @ k * steps)
        return distance(solve(name, length - 1, "u", steps=steps)["u"], exact)

    assert_order(2, error)


def test_hyperthermia_converges_to_a_manufactured_warming(solve):
    """The solution is T = blood + shape (1 - exp(-t / period)), in a tissue whose every property varies."""
    box, period = np.array([0.024, 0.02, 0.016]), 100
    k, swing = column(pi / box), column([0.2, 0.1, 0.15])

    def error(fine):
        h, dt = 0.002 / fine, 1 / fine**2
        size = np.rint(box / h).astype(int) - 1
        angle = k * h * mesh(size, 1)
        shape = 8 * sin(angle).prod(0)
        perfusion = 20000 * (2 + cos(angle[0] + angle[1]))
        loss = perfusion + (k**2 * (0.5 + 2 * swing * cos(angle))).sum(0)
        inputs = {"k": 0.5 + swing * cos(angle + k * h / 2), "capacity": loss * period, "perfusion": perfusion}
        inputs |= {"T": np.full_like(shape, 36.5), "power": loss * shape}
        got = solve("hyperthermia", size, "T", inputs, steps=round(period / dt), blood=36.5, h=h, dt=dt)
        return distance(got["T"], 36.5 + shape * (1 - exp(-1)))

    assert_order(2, error)


# Sound


@pytest.mark.parametrize(("name", "radius"), [("wave13", 2), ("iso25", 4)])
def test_wave_laplacian_has_the_moments_of_its_order(solve, name, radius):
    """One step spreads an impulse into the weights, which must differentiate each power up to twice the radius."""
    size = (2 * radius + 1,) * 3
    offset = mesh(size, radius) - radius - 1
    impulse = (offset == 0).all(0) * 1.0
    speed2 = np.random.default_rng(2).uniform(0.05, 0.15, size) if name == "iso25" else 0.1
    inputs = {"u": impulse, "u:-1": 2 * impulse} | ({"vel": speed2} if name == "iso25" else {})
    weights = inner(solve(name, size, "u", inputs, steps=1)["u"], radius) / speed2
    for along in offset:
        for power in range(2 * radius + 2):
            terms = weights * inner(along, radius) ** power
            assert terms.sum() == pytest.approx(2 * (power == 2), abs=1e-6 * np.abs(terms).sum())


@pytest.mark.parametrize("name", ["wave13", "iso25"])
def test_spherical_pulse_follows_dalembert(solve, name):
    size, radius, speed = (52, 50, 48), {"wave13": 2, "iso25": 4}[name], 0.1**0.5
    r = np.linalg.norm(mesh(size, radius) - column(size) / 2 - 0.5, axis=0)

    def pulse(t):
        return sum(s * exp(-((s / 4) ** 2)) for s in (r - speed * t, r + speed * t)) / (2 * r)

    inputs = {"u": pulse(0), "u:-1": pulse(-1)} | ({"vel": np.full(size[::-1], 0.1)} if name == "iso25" else {})
    # Leapfrog itself runs a pulse this narrow about 1.4% ahead.
    assert distance(solve(name, size, "u", inputs)["u"], pulse(40)) < 0.02 * pulse(40).max()


# Earthquakes

PLACE = {"u1": (0, 0, 0), "v1": (1, 1, 0), "w1": (1, 0, 1), "xy": (0, 1, 0), "xz": (0, 0, 1), "yz": (1, 1, 1)}
PLACE |= dict.fromkeys(["xx", "yy", "zz"], (1, 0, 0)) | dict.fromkeys(["rho", "inv_lambda", "inv_mu"], (0, 1, 1))
VELOCITY, NORMAL = ["u1", "v1", "w1"], ["xx", "yy", "zz"]
SHEAR = {"xy": (0, 1), "xz": (0, 2), "yz": (1, 2)}
# Linear in space, so that a mean of neighbours is exact and the differences alone set the error.
MATERIAL = {"rho": (0.02, 0.05, 0.03), "inv_lambda": (0.05, 0.02, 0.04), "inv_mu": (0.03, 0.04, 0.06)}


def staggered(size, field):
    return mesh(size, 2) + column(PLACE[field]) / 2


@pytest.mark.parametrize(
    ("name", "reads", "writes"),
    [("uxx1", "xx xy xz rho", "u1"), ("xy1", "u1 v1 inv_mu", "xy"), ("xyz1", "u1 v1 w1 inv_lambda inv_mu", "xx yy zz")],
)
def test_earthquake_kernel_converges_at_fourth_order(solve, name, reads, writes):
    k = dict(zip(reads.split(), np.array([[0.8, 0.3, 0.5], [0.6, 0.7, 0.2], [0.4, 0.5, 0.9]]), strict=False))

    def value(field, at):
        return 1 + dot(MATERIAL[field], at) if field in MATERIAL else sin(dot(k[field], at))

    def rate(field, at):
        def slope(of, axis):
            return k[of][axis] * cos(dot(k[of], at))

        if field == "u1":
            return (slope("xx", 0) + slope("xy", 1) + slope("xz", 2)) / value("rho", at)
        if field == "xy":
            return (slope("u1", 1) + slope("v1", 0)) / value("inv_mu", at)
        stretch = [slope(of, axis) for axis, of in enumerate(VELOCITY)]
        return sum(stretch) / value("inv_lambda", at) + 2 * stretch[NORMAL.index(field)] / value("inv_mu", at)

    def error(fine):
        size = (12 * fine, 9 * fine, 8 * fine)
        inputs = {field: value(field, staggered(size, field) / fine) for field in reads.split()}
        inputs |= {field: np.ones_like(mesh(size, 2)[0]) for field in writes.split()}
        got = solve(name, size, writes, inputs, dth=0.5 * fine)
        exact = {field: 1 + 0.5 * rate(field, staggered(size, field) / fine) for field in writes.split()}
        return max(distance(inner(got[field], 2), inner(exact[field], 2)) for field in exact)

    assert_order(4, error)


def test_xyzq_relaxes_as_a_standard_linear_solid(solve):
    """Under a steady strain rate, the stress falls behind Hooke's law by loss (t - tau (1 - exp(-t / tau)))."""
    size, steps, lame, mu, strain = (9, 6, 5), 30, 3, 2, np.array([0.1, -0.03, 0.05])
    one = np.ones_like(mesh(size, 2)[0])
    tau = np.random.default_rng(3).uniform(8, 40, one.shape)
    inputs = {"inv_lambda": one / lame, "inv_mu": one / mu, "tau": tau}
    inputs |= {field: 10 * strain[axis] * staggered(size, field)[axis] for axis, field in enumerate(VELOCITY)}
    fractions = {"qp": (0.01, 0.02, 0.015), "qs": (0.03, 0.01, 0.02)}
    inputs |= {field: 0.1 + dot(slope, staggered(size, "rho")) for field, slope in fractions.items()}
    qp, qs = (0.1 + dot(slope, staggered(size, "xx")) for slope in fractions.values())
    got = solve("xyzq", size, "xx yy zz", inputs, steps=steps, dth=0.1)
    for field, own in zip(NORMAL, strain, strict=True):
        loss = ((lame + 2 * mu) * qp - 2 * mu * qs) * strain.sum() + 2 * mu * qs * own
        exact = (lame * strain.sum() + 2 * mu * own) * steps - loss * (steps - tau * (1 - exp(-steps / tau)))
        assert_allclose(inner(got[field], 2), inner(exact, 2), atol=1e-3)


def test_awp_carries_p_and_s_waves_at_their_speeds(solve):
    size, steps, dt, rho, lame, mu = (44, 42, 40), 24, 0.15, 2, 3, 2.5
    k = np.array([0.3, 0.2, -0.25])
    waves = [(k, ((lame + 2 * mu) / rho) ** 0.5), (np.cross(k, [0.5, -1, 0.7]), (mu / rho) ** 0.5)]

    def exact(field, step):
        total = 0
        for motion, speed in waves:
            omega = speed * np.linalg.norm(k)
            stress = -(lame * (k @ motion) * np.eye(3) + mu * (np.outer(k, motion) + np.outer(motion, k))) / omega
            amplitude = dict(zip(VELOCITY + NORMAL, [*motion, *stress.diagonal()], strict=True))
            amplitude |= {name: stress[pair] for name, pair in SHEAR.items()}
            time = dt * (step - 0.5 * (field in VELOCITY))
            total = total + amplitude[field] * sin(dot(k, staggered(size, field)) - omega * time)
        return total

    fields, one = [*VELOCITY, *NORMAL, *SHEAR], np.ones_like(mesh(size, 2)[0])
    inputs = {field: exact(field, 0) for field in fields} | {"rho": rho * one, "inv_lambda": one / lame}
    got = solve("awp", size, " ".join(fields), inputs | {"inv_mu": one / mu}, steps=steps, dth=dt)
    for field in fields:  # The frozen border has not been heard yet, 14 cells in.
        assert_allclose(inner(got[field], 16), inner(exact(field, steps), 16), atol=3e-3, err_msg=field)


def test_awp_conserves_energy_in_random_rock(solve):
    size, random = (13, 9, 8), np.random.default_rng(4)
    start = {field: np.pad(random.normal(size=size[::-1]), 2) for field in [*NORMAL, *SHEAR]}
    rock = {field: random.uniform(0.7, 1.5, start["xx"].shape) for field in MATERIAL}

    def mean(material, at):
        grid = rock[material]
        for axis, (own, wanted) in enumerate(zip(PLACE[material], PLACE[at], strict=True)):
            grid = (grid + np.roll(grid, own - wanted, 2 - axis)) / 2
        return grid

    def strain_energy(state):
        lame, mu = 1 / mean("inv_lambda", "xx"), 1 / mean("inv_mu", "xx")
        trace, squares = sum(state[field] for field in NORMAL), sum(state[field] ** 2 for field in NORMAL)
        normal = (squares - lame / (3 * lame + 2 * mu) * trace**2) / (2 * mu)
        return np.sum(normal + sum(state[field] ** 2 * mean("inv_mu", field) for field in SHEAR))

    # Leapfrog conserves the energy whose kinetic part multiplies the velocities on either side of the stress.
    now, later = (solve("awp", size, " ".join([*VELOCITY, *start]), start | rock, steps=n) for n in (200, 201))
    kinetic = sum(np.sum(mean("rho", field) * now[field] * later[field]) for field in VELOCITY)
    assert kinetic > 0.2 * strain_energy(start)
    assert kinetic + strain_energy(now) == pytest.approx(strain_energy(start), rel=1e-5)


# Light


@pytest.mark.parametrize(("name", "size"), [("fdtd2d", (21, 14)), ("fdtd3d", (17, 12, 9))])
def test_cavity_mode_rings_at_the_frequency_of_the_yee_grid(solve, name, size):
    steps, courant, inv_eps = 150, 0.55, 0.4
    k = pi * np.array([2.5, 1.5, 0.5][: len(size)]) / (np.array(size) + 0.5)
    discrete = 2 * sin(k / 2)
    omega = 2 * np.arcsin(courant * inv_eps**0.5 * np.linalg.norm(discrete) / 2)
    angle = column(k) * (mesh(size, 1) - 0.5)
    mode = {"ez": cos(angle).prod(0)}
    if name == "fdtd3d":
        for axis, amplitude in enumerate(np.cross(discrete, [1, -2, 3])):
            across = np.delete(cos(angle), axis, 0).prod(0)
            mode["e" + "xyz"[axis]] = amplitude * sin(angle[axis] + k[axis] / 2) * across
    inputs = mode | {"inv_eps": np.full_like(mode["ez"], inv_eps)}
    got = solve(name, size, " ".join(mode), inputs, steps=steps, courant=courant)
    for field, shape in mode.items():
        assert_allclose(inner(got[field]), inner(shape) * cos(omega * (steps + 0.5)) / cos(omega / 2), atol=1e-4)


# Fluids


def test_upstream_keeps_the_total_and_converges_at_fifth_order(solve):
    wind = np.array([0.03, 0.01, 0.02])

    def error(fine):
        size, steps = np.array([16, 14, 12]) * fine, 50 * fine
        k = 2 * pi / size
        inputs = {"u": 1 + sin(dot(k, mesh(size, 3, 2)))}
        got = solve("upstream", size, "u", inputs, steps=steps, cx=wind[0], cy=wind[1], cz=wind[2])
        u = got["u"][3:-2, 3:-2, 3:-2]
        assert u.mean() == pytest.approx(1, abs=1e-13)
        return distance(u, 1 + sin(dot(k, mesh(size)) - k @ wind * steps))

    assert_order(5, error)


def test_shallow_water_wave_rides_a_current_round_the_torus(solve):
    size, steps, dtdx, g, depth, current = (96, 64), 200, 0.1, 9.81, 1.5, np.array([0.3, -0.2])
    k, speed, height = 2 * pi / np.array(size), (g * depth) ** 0.5, 1e-4
    omega = speed * np.linalg.norm(k) + k @ current

    def wave(time, shift=0):
        return height * sin(dot(k, mesh(size, 1)) + shift - omega * time * dtdx)

    inputs = {"h": depth + wave(0)}
    for axis, field in enumerate("uv"):
        inputs[field] = current[axis] + speed / depth * k[axis] / np.linalg.norm(k) * wave(0.5, k[axis] / 2)
    got = solve("shallow", size, "h", inputs, steps=steps, g=g, dtdx=dtdx)
    assert distance(got["h"], depth + wave(steps)) < 0.05 * height


def test_shallow_water_keeps_its_mass_and_its_symmetry(solve):
    size = (37, 37)
    mound = 1 + 0.5 * exp(-(((mesh(size, 1) - 8) / 3) ** 2).sum(0))
    got = solve("shallow", size, "h u v", {"h": mound}, steps=300)
    assert inner(got["h"]).sum() == pytest.approx(inner(mound).sum(), rel=1e-13)
    assert 1.01 < got["h"].max() < 1.3
    assert_allclose(got["u"], got["v"].T, atol=1e-11)


# Elliptic solvers


def test_poisson_stops_at_its_tolerance_and_converges_at_second_order(solve):
    def error(fine):
        n = 16 * fine
        got = solve("poisson", (n - 1, n - 1), "u", tolerance=1e-8)
        assert got["results"]["residual"] <= 1e-8
        assert got["steps"] % 10 == 0 and got["steps"] <= 6 * n  # Gauss-Seidel would take about 2 n^2.
        x, y = mesh((n - 1, n - 1), 1) / n
        return distance(got["u"], sin(pi * x) * sin(2 * pi * y))

    assert_order(2, error)


def test_himeno_first_residual_is_the_curvature_of_its_parabola(solve):
    gosa = solve("himeno", (14, 10, 7), "p", steps=1)["results"]["gosa"]
    assert gosa == pytest.approx(14 * 10 * 7 * (2 / 8**2 / 6) ** 2, rel=1e-4)


def test_himeno_finds_a_quadratic_with_mixed_derivatives(solve):
    size, random = (9, 7, 6), np.random.default_rng(5)
    slope, form = random.normal(size=3) / 8, random.normal(size=(3, 3)) / 64
    hessian, points = form + form.T, mesh(size, 1)
    exact = dot(slope, points) + (points * dot(hessian, points)).sum(0) / 2
    a, b, c = (random.uniform(*span, (3, *size[::-1])) for span in [(0.8, 1.2), (-0.1, 0.1), (0.8, 1.2)])
    gradient = column(slope) + dot(hessian, mesh(size))
    source = -((a - c) * gradient).sum(0) - dot(hessian.diagonal(), a + c) / 2
    source -= 4 * dot(hessian[[0, 1, 0], [1, 2, 2]], b)
    fluid = random.random(size[::-1]) > 0.05
    inputs = {"p": exact + np.pad(fluid, 1), "a": [*a, 1 / (a + c).sum(0)], "b": b, "c": c, "source": source}
    got = solve("himeno", size, "p", inputs | {"fluid": fluid * 1.0}, steps=400)
    assert_allclose(got["p"], exact, atol=2e-5)
    assert got["results"]["gosa"] < 1e-9


# Images and automata


def test_blur_spreads_a_point_into_a_gaussian(solve):
    size, sigma = (11, 9), 0.8
    offset = mesh(size, 2) - column([6, 4])
    gaussian = exp(-(offset**2).sum(0) / (2 * sigma**2)) * (abs(offset) <= 2).all(0)
    got = solve("blur", size, "image", {"image": (offset == 0).all(0) * 1.0}, sigma=sigma)
    assert_allclose(got["image"], gaussian / gaussian.sum(), rtol=1e-5)


def test_edge_measures_the_slope_of_a_quadratic(solve):
    (x, y), (x0, y0) = mesh((19, 12), 1), mesh((19, 12))
    got = solve("edge", (19, 12), "out", {"image": x**2 - 3 * x * y + 5 * y})
    assert_allclose(got["out"], np.hypot(2 * x0 - 3 * y0, 5 - 3 * x0), rtol=1e-6)


def test_srad_removes_speckle_and_keeps_the_edge_and_the_brightness(solve):
    size = (60, 41)
    clean = np.where(mesh(size)[0] > 30, 4.0, 1.0)
    noisy = clean * np.random.default_rng(6).gamma(25, 1 / 25, clean.shape)
    image = solve("srad", size, "image", {"image": noisy}, steps=100)["image"].astype(float)
    assert image.mean() == pytest.approx(noisy.mean(), rel=1e-6)
    assert np.std(image / clean) < np.std(noisy / clean) / 3
    assert np.mean(image[:, 30] - image[:, 29]) > 2.5  # Plain diffusion would leave 0.35 of the step of 3.


def test_glider_crosses_both_seams_of_the_torus(solve):
    glider = np.zeros((9, 13))
    glider[:3, :3] = [[0, 1, 0], [0, 0, 1], [1, 1, 1]]
    assert_array_equal(inner(solve("life", (13, 9), "cell", steps=4 * 25)["cell"]), np.roll(glider, (25, 25), (0, 1)))
