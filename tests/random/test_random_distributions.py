"""Each distribution, statistically, and the ends of its range."""

import numpy as np
import pytest
from scipy import stats
from support.data import FLOATS

import numkern as nk

COUNT = 200_000
# The seed is fixed, so a test that passes once passes always.
SIGNIFICANCE = 1e-3


@pytest.fixture
def rng(device):
    return nk.random.default_rng(2024, device=device)


def assert_equally_likely(values, outcomes):
    seen, counts = np.unique(values, return_counts=True)
    assert seen.tolist() == list(outcomes)
    assert stats.chisquare(counts).pvalue > SIGNIFICANCE


@pytest.mark.parametrize("dtype", FLOATS)
def test_continuous_distributions(rng, dtype):
    for values, distribution in [
        (rng.random(COUNT, dtype=dtype), stats.uniform()),
        (rng.uniform(-2, 5, COUNT, dtype=dtype), stats.uniform(-2, 7)),
        (rng.standard_normal(COUNT, dtype=dtype), stats.norm()),
        (rng.normal(3, 2, COUNT, dtype=dtype), stats.norm(3, 2)),
    ]:
        assert stats.kstest(np.float64(values.numpy()), distribution.cdf).pvalue > SIGNIFICANCE


def test_normal_tails(rng):
    values = rng.standard_normal(10 * COUNT).numpy()
    assert np.isfinite(values).all()
    for tail in (values > 3, values < -3):
        assert stats.binomtest(tail.sum(), tail.size, stats.norm.sf(3)).pvalue > SIGNIFICANCE
    assert np.abs(values).max() > 4.5


def test_neighbours_draws_and_seeds_are_independent(device):
    first, second = (nk.random.default_rng(seed, device=device) for seed in (0, 1))
    a, b, c = (rng.integers(8, size=COUNT).numpy() for rng in (first, first, second))
    for x, y in [(a[::2], a[1::2]), (a[:-2:4], a[2::4]), (a, b), (a, c)]:
        assert_equally_likely(8 * x + y, range(64))


def test_integers(rng):
    assert_equally_likely(rng.integers(-3, 4, COUNT).numpy(), range(-3, 4))
    assert_equally_likely(rng.integers(-3, 4, COUNT, endpoint=True).numpy(), range(-3, 5))


@pytest.mark.parametrize("bits", [30, 62])
def test_large_range_has_no_bias(rng, bits):
    values = rng.integers(3 << bits, size=COUNT, dtype="uint64").numpy()
    # A remainder would favour the first third, and a single word's product multiples of three.
    assert_equally_likely(values >> bits, range(3))
    assert_equally_likely(values % 3, range(3))


@pytest.mark.parametrize("p", [0.001, 0.3, 0.999])
def test_bernoulli(rng, p):
    assert stats.binomtest(rng.bernoulli(p, COUNT).numpy().sum(), COUNT, p).pvalue > SIGNIFICANCE


def test_float16_never_reaches_one(rng):
    assert_equally_likely(rng.random(COUNT, dtype="float16").numpy() * 2048, range(2048))


@pytest.mark.parametrize("dtype", FLOATS)
def test_uniform_range_of_four_floats_is_half_open_and_even(rng, dtype):
    low = 2.0 ** np.finfo(dtype).nmant
    assert_equally_likely(rng.uniform(low, low + 4, COUNT, dtype=dtype).numpy() - low, range(4))


def test_no_spread(rng):
    assert (rng.uniform(2, 2, 9).numpy() == 2).all()
    assert (rng.normal(2, 0, 9).numpy() == 2).all()
