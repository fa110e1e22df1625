"""Shortcuts for many indices must not hand back, or write through, the caller's own array."""

import numpy as np
import pytest

import numkern as nk

SIZE = 5000


@pytest.mark.parametrize("mode", ["raise", "wrap", "clip"])
def test_flat_positions_of_one_axis_are_a_new_array(mode):
    indices = nk.arange(SIZE)
    positions = np.ravel_multi_index((indices,), (SIZE,), mode=mode)
    positions += 1
    np.testing.assert_array_equal(np.asarray(positions), np.arange(SIZE) + 1)
    np.testing.assert_array_equal(np.asarray(indices), np.arange(SIZE))


@pytest.mark.parametrize("mode", ["raise", "wrap", "clip"])
def test_put_reads_its_own_target_as_indices_first(mode):
    order = np.random.default_rng(0).permutation(SIZE)
    x = nk.asarray(order.copy())
    np.put(x, x, np.arange(SIZE), mode=mode)
    np.testing.assert_array_equal(np.asarray(x), np.argsort(order))
