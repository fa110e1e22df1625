"""scipy.special.logsumexp is replayed on the device, with SciPy's results."""

import numpy as np
import pytest
from support.compare import assert_close
from support.data import uniform
from support.graphs import check_compiled
from support.layouts import put

import numkern as nk

special = pytest.importorskip("scipy.special")

INF = np.inf
HARD_ROWS = [
    [0, -40, -50],
    [3, 3, 1],
    [-INF, -INF, -INF],
    [-INF, 2, -INF],
    [INF, 1, -INF],
    [INF, INF, 0],
    [np.nan, INF, 0],
    [1e30, -1e30, 0],
]


@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2)])
def test_axes(device, axis, keepdims):
    def function(x):
        return special.logsumexp(x, axis=axis, keepdims=keepdims)

    check_compiled(function, device, uniform(-9, 9, (3, 1, 40)), tolerance=1e-6)


def test_infinities_and_results_near_zero(device):
    x = np.array(HARD_ROWS, np.float32)
    result = nk.compile(lambda x: special.logsumexp(x, 1), strict=True)(put(x, device))
    assert_close(result, special.logsumexp(x, 1), rtol=1e-5)


def test_other_forms_are_left_to_scipy():
    def function(x):
        return special.logsumexp(x, b=x + 10), special.logsumexp(x.astype(int))

    x = uniform(-9, 9, 100_000, "float64")
    assert nk.compile(function, device="cpu")(x) == function(x)
