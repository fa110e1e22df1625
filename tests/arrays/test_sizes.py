"""Arrays past 2^32 elements."""

import numpy as np
import pytest
from support.compare import assert_same
from support.layouts import put

import numkern as nk

pytestmark = pytest.mark.parametrize("device", ["cpu", "cuda"], indirect=True)


def test_offsets_past_32_bits(device):
    # The CPU touches only the few pages that the view names.
    view = nk.empty((1 << 32) + 1, dtype=nk.uint8, device=device)[:: 1 << 29]
    values = np.arange(1, 10, dtype=np.uint8)
    view[...] = put(values, device)
    assert_same(view[::-1] + 1, values[::-1] + 1)
    assert_same(view[[8, 0]], values[[8, 0]])
    assert nk.sum(view).item() == 45
    del view
    nk.memory.empty_cache(device)


def test_positions_past_32_bits(device):
    side = 1 << 16
    last_row = put(np.float32(np.arange(side + 1) == side), device)
    assert nk.argmax(nk.broadcast_to(last_row[:, None], (side + 1, side))).item() == 1 << 32
