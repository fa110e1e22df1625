"""The CPU reduces bools and narrow integers in their own width, and ends a search early."""

import numpy as np
import pytest
from support.compare import assert_same

import numkern as nk

SEARCHES = ["any", "all", "argmax", "argmin"]


@pytest.mark.parametrize("length", [31, 32, 63, 64, 65, 255, 257, 700])
@pytest.mark.parametrize("name", [*SEARCHES, "sum", "mean"])
def test_one_odd_value_at_each_place(cpu, name, length):
    odd = np.eye(length + 1, length, dtype=bool)
    for mask in (odd, ~odd):
        # Any byte but 0 is true.
        stored = (mask * np.resize(np.uint8([1, 2, 128, 255]), length)).view(bool)
        for axis in (0, 1):
            assert_same(getattr(nk, name)(stored, axis), getattr(np, name)(mask, axis))


@pytest.mark.parametrize("shape", [(2**21 + 77,), (2, 2**20 + 5), (3, 70, 1030)], ids=str)
def test_long_lines_at_each_thread_count(cpu, shape):
    def function(x, mask):
        tests = [mask, x > 0, x[..., ::-2] == 0]
        return [getattr(np, name)(test, -1) for test in tests for name in [*SEARCHES, "sum"]]

    compiled, before = nk.compile(function, strict=True), nk.get_num_threads()
    try:
        for threads, places in enumerate([[], [0], [-1], [8192, -9], [2**18, 2**20, -1]], 1):
            nk.set_num_threads(threads)
            x = np.zeros(shape, np.float32)
            x[..., np.array(places, int) % shape[-1]] = 1
            for got, expected in zip(compiled(x, x > 0), function(x, x > 0), strict=True):
                assert_same(got, expected, f"at {places}")
    finally:
        nk.set_num_threads(before)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16, np.uint16, np.float32, np.float64])
@pytest.mark.parametrize("name", ["max", "min", "argmax", "argmin"])
def test_extremes(cpu, name, dtype):
    rng = np.random.default_rng(0)
    for shape in [(3, 20011), (300, 131), (4000, 3), (40, 19), (9, 50)]:
        values = rng.integers(-(2**15), 2**15, shape).astype(dtype)
        for x in (values, values[1:, 1:], values.T, values[:, ::2]):
            for axis in (None, 0, 1):
                assert_same(getattr(nk, name)(x, axis), getattr(np, name)(x, axis))


@pytest.mark.parametrize("width", [16, 17, 32, 33, 48, 49, 70])
def test_an_extreme_at_each_place_of_separate_rows(cpu, width):
    for odd in (5, np.nan):
        x = np.zeros((width, 3, width + 1), np.float32)
        x[..., -1] = 9
        x[np.arange(width), 1, np.arange(width)] = odd
        assert_same(nk.max(x[..., :-1], (1, 2)), np.full(width, odd, np.float32))
