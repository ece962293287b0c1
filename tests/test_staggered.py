"""Grids that are shorter than the domain, or that hold only what a step works out."""

import numpy as np
from support import run


def test_a_grid_on_the_faces_between_cells(tmp_path):
    text = """stencil s (double grid u(1 .. n), double grid face(1 .. n-1)) {
        domainsize = (1 .. n);
        t_max = 3;
        operation { sequence (
            { face[x; t+1 : x < n] = face[x; t] + u[x+1; t] - u[x; t]; },
            { u[x; t+1 : 1 < x < n] = u[x; t] + 0.25 * (face[x; t+1] - face[x-1; t+1]); }); }
    }"""
    u, face = np.arange(40.0) ** 2 % 17, np.arange(39.0)
    _, grids = run(tmp_path, text, inputs={"u": u, "face": face}, outputs=["u", "face"])
    for _ in range(3):
        face += np.diff(u)
        u[1:-1] += 0.25 * np.diff(face)
    np.testing.assert_array_equal(grids["u"], u)
    np.testing.assert_array_equal(grids["face"], face)


def test_a_flux_needs_no_values_of_its_own(tmp_path):
    text = """stencil s (float grid u, float grid flux) {
        operation { sequence ({ flux[x; t] = 2 * u[x; t]; }, { u[x; t] = flux[x; t] - flux[x-1; t]; }); }
    }"""
    _, grids = run(tmp_path, text, inputs={"u": np.array([1, 3, 7])}, outputs=["u"])
    assert grids["u"].tolist() == [2, 4, 8]


def test_a_grid_too_short_for_any_interior_is_left_alone(tmp_path):
    text = "stencil s (float grid u(1 .. n)) { domainsize = (3 .. n-2); operation { u[x; t+1] = u[x-2; t]; } }"
    _, grids = run(tmp_path, text, inputs={"u": np.array([5, 6])}, outputs=["u"])
    assert grids["u"].tolist() == [5, 6]
