"""np.power(x, 0.5) is a square root in NumPy's loops, and so in a compiled function."""

import numpy as np
import pytest

import numkern as nk


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("half", [0.5, np.float32(0.5), np.float64(0.5)])
def test_power_of_a_half_is_a_square_root(dtype, half):
    def roots(x):
        return np.power(x, half), np.power(x, half, out=np.empty_like(x))

    x = np.array([-0.0, -np.inf, 4, np.inf], dtype)
    made, written = nk.compile(roots, strict=True)(x)
    assert made.dtype == np.result_type(x, half)
    for result in (made, written):
        np.testing.assert_array_equal(result, [0, np.nan, 2, np.inf])
        assert np.signbit(result[0])


def test_exponent_of_a_half_keeps_its_gradient():
    x = np.array([4.0, 9.0])
    slope = nk.grad(lambda p, x: np.power(x, p).sum())
    for function in (slope, nk.compile(slope)):
        np.testing.assert_allclose(function(0.5, x), (np.sqrt(x) * np.log(x)).sum())
