"""A map does the gathers that only it reads."""

import numpy as np
import pytest
from support.data import whole_numbers
from support.graphs import assert_all_match, check_compiled, on

import numkern as nk

TABLE, X = whole_numbers((50, 68)), whole_numbers((701, 68), seed=1)
ROWS = np.random.default_rng(2).integers(-50, 50, 701)
EACH = np.random.default_rng(3).integers(-50, 50, X.shape, np.int32)

FUSED = {
    "rows": lambda t, x, rows, each: t[rows] * 2 + x,
    "elements": lambda t, x, rows, each: t[:, 3][each] - x,
    "columns": lambda t, x, rows, each: np.take(x, each[0], axis=1) * x,
    "two tables": lambda t, x, rows, each: t[rows] * t[::-1, 0][each],
    "short rows": lambda t, x, rows, each: t[:, :3][each] + x[..., None],
    "two results": lambda t, x, rows, each: ((y := t[rows] + x), y > 0),
}


@pytest.mark.parametrize("name", FUSED)
def test_one_kernel(device, name):
    # The CPU fuses only gathers of whole rows.
    is_apart = device == "cpu" and name in ("elements", "columns", "two tables")
    check_compiled(FUSED[name], device, TABLE, X, ROWS, EACH, kernels=1 + is_apart)


def table_changes(t, x, rows, each):
    found = t[rows]
    t[3] = x.max(axis=0)
    return found + x


def table_is_the_output(t, x, rows, each):
    x += x[rows]


OTHERS = {
    "table changes": table_changes,
    "table is the output": table_is_the_output,
    "read twice": lambda t, x, rows, each: (y := t[rows])[1:] - y[:-1],
    "transposed": lambda t, x, rows, each: t[rows].T + x.T.copy(),
}


@pytest.mark.parametrize("function", OTHERS.values(), ids=OTHERS)
def test_values_where_the_gather_may_have_to_stay(device, function):
    check_compiled(function, device, TABLE, X, ROWS, EACH)


@pytest.mark.parametrize("bad", [50, -51, 2**40, -(2**63)])
def test_an_index_out_of_range(device, bad):
    compiled = nk.compile(FUSED["rows"])
    rows = ROWS.copy()
    rows[-2] = bad
    with pytest.raises(IndexError, match=f"index {bad} is out of range for an axis of length 50"):
        compiled(*on(device, (TABLE, X, rows, EACH))).numpy()
    assert_all_match(compiled(*on(device, (TABLE, X, ROWS, EACH))), TABLE[ROWS] * 2 + X, "result")


def test_a_bad_index_leaves_the_arguments_as_they_were(cpu):
    @nk.compile
    def function(t, x, rows):
        x += t[rows]

    x = X.copy()
    with pytest.raises(IndexError):
        function(TABLE, x, np.append(ROWS[1:], 50))
    assert_all_match(x, X, "argument")
