"""Products with a few columns, whose rows end within a vector."""

import numpy as np
import pytest
from support.compare import assert_same

import numkern as nk


def whole_numbers(dtype, *shape):
    """So small that every sum is exact."""
    return np.random.default_rng(sum(shape)).integers(-3, 4, shape).astype(dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n", [1, 2, 3, 7, 9, 15, 17, 31])
def test_every_edge(cpu, dtype, n):
    for m in (1, 2, 3, 4, 5, 6, 7, 50):
        for k in (1, 3, 7, 20, 1100):
            a, b = whole_numbers(dtype, 2, m, k), whole_numbers(dtype, 2, k, n)
            assert_same(nk.matmul(a, b), a @ b)
            around = np.full((2, m, n + 1), 99, dtype)
            nk.matmul(a, b, out=around[..., :n])
            assert_same(around, np.concatenate([a @ b, np.full((2, m, 1), 99, dtype)], -1))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_short_rows_by_a_few_columns(cpu, dtype):
    for m in (15, 16, 31, 32, 33, 500):
        for k in range(1, 17):
            wide = whole_numbers(dtype, m, k + 1)
            # What lies beside a row must not reach its sum.
            wide[:, k] = np.nan
            for b in (whole_numbers(dtype, 2 * k)[::2], whole_numbers(dtype, 2, k).T):
                assert_same(nk.matmul(wide[:, :k], b), wide[:, :k] @ b)


@pytest.mark.parametrize("n", [1, 3])
@pytest.mark.parametrize(("m", "k"), [(1, 300001), (3, 100001), (100003, 3)])
def test_the_same_bits_at_each_thread_count(cpu, m, k, n):
    rng = np.random.default_rng(0)
    a, b = rng.random((m, k), np.float32), rng.random((k, n), np.float32)
    before, results = nk.get_num_threads(), []
    try:
        for threads in (1, 2, 5):
            nk.set_num_threads(threads)
            results.append(nk.matmul(a, b))
    finally:
        nk.set_num_threads(before)
    np.testing.assert_allclose(results[0], a.astype(float) @ b, rtol=2e-6)
    assert len({result.tobytes() for result in results}) == 1
