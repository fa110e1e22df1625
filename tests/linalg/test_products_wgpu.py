"""wgpu's largest tile, which only a long sum over a large result takes."""

import numpy as np
import pytest
from support.data import uniform
from support.layers import assert_near
from support.layouts import Placed

import numkern as nk


@pytest.mark.parametrize(
    ("k", "layout"), [(1023, "contiguous"), (1024, "contiguous"), (1031, "transposed")]
)
def test_sums_around_the_length_for_the_largest_tile(wgpu, k, layout):
    # Enough tiles to fill the adapter three times, with a partial one along each edge.
    side = 636 if "llvmpipe" in nk.empty(0, device=wgpu).device.name else 3580
    a, b = uniform(0, 1, (side - 1, k)), uniform(-1, 1, (k, side), seed=1)
    product = Placed(a, wgpu, layout).array @ Placed(b, wgpu, layout).array
    assert_near(product, a.astype(np.float64) @ b)
