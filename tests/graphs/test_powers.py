"""Powers that become products neither overflow nor underflow on the way."""

import numpy as np
import pytest
from support.compare import assert_close
from support.graphs import check_compiled
from support.layouts import put

import numkern as nk


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("exponent", [-8, -7.5, -7, -5, -3, -2, -1.5, 1.5, 2, 3, 5, 7.5, 8])
def test_results_at_both_ends_of_the_range(device, dtype, exponent):
    info = np.finfo(dtype)
    ends = np.array([info.tiny / 100, info.tiny * 2, info.max / 1.01], np.longdouble)
    x = (ends ** (1 / np.longdouble(exponent))).astype(dtype)
    x = np.concatenate([x, -x])
    # A wgpu adapter may flush subnormal numbers to zero.
    least = info.tiny if device == "wgpu" else info.smallest_subnormal
    result = nk.compile(lambda x: x**exponent)(put(x, device))
    with np.errstate(invalid="ignore"):
        expected = (x.astype(np.longdouble) ** exponent).astype(dtype)
    assert_close(result, expected, rtol=8 * info.eps, atol=least)


@pytest.mark.parametrize("exponent", [-2.5, -1.5, -0.5, 1.5, 2.5])
def test_a_half_power_treats_zeros_and_infinities_as_pow_does(device, exponent):
    x = np.array([0, -0.0, np.inf, -np.inf, np.nan, -4, 4, 1, 0.25], np.float32)
    graph = check_compiled(lambda x: x**exponent, device, x, tolerance=1e-6)
    assert "pow" not in str(graph)
    result = graph(put(x, device)).numpy()
    assert not np.signbit(result[:4]).any()
