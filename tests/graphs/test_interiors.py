"""On the CPU, a reduction of a whole grid runs in the stencil that writes the grid's inside."""

import numpy as np
import pytest
from support.data import whole_numbers
from support.graphs import assert_all_match, check_compiled, on

import numkern as nk

GRID = whole_numbers((520, 530), "float64")


def sweep(u):
    new = u.copy()
    new[1:-1, 1:-1] = u[2:, 1:-1] + u[:-2, 1:-1] - u[1:-1, 2:] - u[1:-1, :-2]
    return new


@pytest.mark.parametrize(
    "measure",
    [
        lambda new, old: abs(new - old).max() < 3,
        lambda new, old: np.sqrt(((new - old) ** 2).sum()),
        lambda new, old: new.mean(keepdims=True),
        lambda new, old: (new.T * old.T).min(),
        lambda new, old: (new > old[0]).sum(),
    ],
)
def test_measures_of_a_sweep(cpu, measure):
    def function(u):
        new = sweep(u)
        return new, measure(new, u)

    assert "rows(" in str(check_compiled(function, cpu, GRID))


@pytest.mark.parametrize("place", [(0, 0), (0, 7), (7, 0), (-1, 7), (7, -1), (7, 7)])
@pytest.mark.parametrize("value", [1e3, np.nan])
def test_every_part_of_the_border_counts(cpu, place, value):
    grid = GRID.copy()
    grid[place] = value
    check_compiled(lambda u: sweep(u).max(), cpu, grid)


def test_lines_and_volumes(cpu):
    def function(u):
        new = u.copy()
        inside = (slice(1, -1),) * u.ndim
        new[inside] = u[inside] * 2 + u[(slice(2, None),) * u.ndim]
        return new, (new - u).sum()

    for shape in (300_001,), (70, 66, 68):
        assert "rows(" in str(check_compiled(function, cpu, whole_numbers(shape, "float64")))


@pytest.mark.parametrize("change", ["new", "old", "shifted"])
def test_what_changes_in_between_is_seen(cpu, change):
    def function(u):
        new = sweep(u)
        if change == "shifted":
            return (new[1:] * new[:-1]).sum()
        (new if change == "new" else u)[9] = np.cumsum(u[3])
        return (new * u).sum()

    check_compiled(function, cpu, GRID)


@pytest.mark.parametrize("reuses", [False, True])
def test_a_live_solver(cpu, reuses):
    def solve(u, spare):
        changes = []
        for _ in range(3):
            new = spare if reuses else u.copy()
            new[1:-1, 1:-1] = u[2:, 1:-1] - u[1:-1, :-2]
            changes.append(np.float64(float(abs(new - u).sum())))
            u, spare = new, u
        return u, np.array(changes)

    expected = solve(GRID.copy(), GRID.copy())
    assert_all_match(nk.compile(solve)(*on(cpu, (GRID, GRID))), expected, "result")
