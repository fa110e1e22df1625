"""Running sums, products and extremes, in every form that their kernels take."""

import numpy as np
import pytest
from support.compare import assert_same
from support.data import sample
from support.layouts import Placed, put

import numkern as nk
from numkern._core import indexing

UFUNCS = {"multiply": np.multiply, "max": np.maximum, "min": np.minimum}


def check_scan(device, values, how, axis=-1, layout="contiguous"):
    x = Placed(values, device, layout)
    got = indexing.accumulate("accumulate", x.array, how, axis=axis, dtype=values.dtype)
    expected = UFUNCS[how].accumulate(x.values, axis, values.dtype)
    assert_same(got, expected, f"{how} of {values.dtype} {values.shape} {layout}")


def values_for(how, shape, dtype, axis):
    """Values whose running result is exact, keeps changing, and has the sign that 0 would spoil."""
    rng = np.random.default_rng(0)
    if how == "multiply":
        return (
            sample(shape, dtype) | 1 if "int" in dtype else rng.choice([-1, 1], shape).astype(dtype)
        )
    rising = np.cumsum(rng.integers(-8, 10, shape), axis) - 2**22
    return (rising if how == "max" else -rising).astype(dtype)


@pytest.mark.parametrize(
    ("how", "dtype"),
    [
        *(("multiply", dtype) for dtype in ["float32", "int64"]),
        *(("max", dtype) for dtype in ["float32", "int32"]),
        *(("min", dtype) for dtype in ["float64", "int64"]),
    ],
)
def test_rows_and_columns(device, how, dtype):
    for shape, axis in [((5, 3), 1), ((3, 9001), 1), ((700, 40), 0)]:
        check_scan(device, values_for(how, shape, dtype, axis), how, axis)


@pytest.mark.parametrize("layout", ["offset", "reversed", "sliced"])
def test_layouts(device, layout):
    check_scan(device, values_for("max", (2, 5000), "float32", 1), "max", layout=layout)


@pytest.mark.parametrize("how", ["max", "min"])
def test_nan_lasts_and_infinities_count(device, how):
    values = sample((4, 9001))
    values[0, 0] = values[1, 4097] = np.nan
    values[2, :5000] = -np.inf
    values[3, :5000] = np.inf
    check_scan(device, values, how)


def test_a_product_keeps_the_sign_of_zero(device):
    got = indexing.accumulate("cumprod", put(np.float32([2, -0.0, -1, -3]), device), "multiply")
    assert_same(got.numpy().view(np.uint32), np.float32([2, -0.0, 0, -0.0]).view(np.uint32))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("shape", [(3,), (300_000,), (1000, 9)], ids=str)
def test_a_sum_keeps_the_sign_of_zero(device, shape, dtype):
    values = np.full(shape, -0.0, dtype)
    values[-1] = 0
    got = nk.cumulative_sum(put(values, device), axis=0).numpy()
    assert not got.any()
    assert_same(np.signbit(got), np.signbit(values))
