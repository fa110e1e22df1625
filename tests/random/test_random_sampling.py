"""Permutations, samples and exponentials: their streams, which never change, and distributions."""

import collections
import copy
import itertools
import math

import numpy as np
import pytest
import scipy.stats
from support.compare import assert_close, assert_same
from support.data import whole_numbers
from support.layouts import put
from support.philox import Stream, table_entry

import numkern as nk
from numkern._sampling import positions

SEED = 0x0123456789ABCDEF_FEDCBA9876543210
SIGNIFICANCE = 1e-4


def pair(device, seed=SEED):
    return nk.random.default_rng(seed, device=device), Stream(seed)


def probabilities(n, dtype):
    p = np.abs(whole_numbers(n, "float64")) ** 3 * (np.arange(n) % 5 != 0) + (np.arange(n) == n - 1)
    return (p / p.sum()).astype(dtype)


def test_known_answers():
    rng, p = nk.random.default_rng(0), [0.1, 0.2, 0, 0.3, 0.4]
    assert rng.permutation(6).tolist() == [2, 0, 5, 3, 4, 1]
    assert rng.choice(1000, 3, replace=False).tolist() == [713, 829, 658]
    assert rng.choice(5, 6, p=p).tolist() == [4, 1, 4, 1, 4, 0]
    assert rng.choice(5, 4, replace=False, p=p).tolist() == [1, 4, 0, 3]


def test_the_table_of_logarithms_is_exact():
    assert positions._logarithms().tolist() == [table_entry(j) for j in range(4097)]


def test_permutations(device):
    rng, stream = pair(device)
    for n in (0, 1, 2, 257, 5000):
        assert_same(rng.permutation(n), stream.permutation(n))
    x = whole_numbers((3, 9))
    assert_same(rng.permutation(put(x, device), axis=-1), x[:, stream.permutation(9)])
    assert_same(rng.permutation([4, 5, 6]), stream.permutation(3) + 4)
    assert_same(rng.random(3), stream.random(3))


def test_shuffle_is_in_place(device):
    (rng, stream), x = pair(device), whole_numbers((9, 4))
    for target in (put(x, device), x.copy()):
        assert rng.shuffle(target[:, ::2]) is None
        assert_same(target[:, ::2], x[stream.permutation(9), ::2])
        assert_same(target[:, 1::2], x[:, 1::2])
    letters = list("abcde")
    rng.shuffle(letters)
    assert letters == ["abcde"[i] for i in stream.permutation(5)]


@pytest.mark.parametrize("replace", [True, False])
def test_uniform_choice(device, replace):
    rng, stream = pair(device)
    for n, k in ((5, 5), (5, 0), (799, 100), (800, 100), (2**40, 3)):
        assert_same(rng.choice(n, k, replace), stream.choice(n, k, replace))
    x = whole_numbers((2, 7, 3))
    expected = x.take(stream.choice(7, 6, replace).reshape(3, 2), 1)
    assert_same(rng.choice(put(x, device), (3, 2), replace, axis=1), expected)
    assert_same(rng.choice(put(x, device), replace=replace), x[stream.choice(2, 1, replace)[0]])


@pytest.mark.parametrize("replace", [True, False])
def test_weighted_choice(device, replace):
    rng, stream = pair(device)
    for n, k, dtype in (
        (1, 1, "float32"),
        (300, 150, "float32"),
        (40, 9, "float64"),
        (9, 2, "float16"),
    ):
        p = probabilities(n, dtype)
        assert_same(rng.choice(n, k, replace, put(p, device)), stream.choice(n, k, replace, p))
    assert_same(rng.random(3), stream.random(3))


def test_the_least_probability_counts_and_zero_does_not(device):
    p = put(np.float32([0, 1e-45, -0.0, 1]), device)
    assert pair(device)[0].choice(4, 2, False, p).tolist() == [3, 1]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_exponential(device, dtype):
    (rng, stream), rtol = pair(device), 6 * np.finfo(dtype).eps
    got = rng.standard_exponential(1025, dtype)
    assert got.dtype == dtype
    assert_close(
        got, stream.standard_exponential(1025, dtype), rtol=rtol, atol=1e-7 * (rtol > 1e-3)
    )
    scale, out = np.float32([0, 0.5, 4]), put(np.zeros((5, 3), dtype), device)
    assert rng.exponential(put(scale, device), dtype=dtype, out=out) is out
    assert_close(out, scale * stream.standard_exponential((5, 3), dtype), rtol=rtol)


def test_where_results_go(device):
    rng = nk.random.default_rng(1)
    assert type(rng.permutation(3)) is type(rng.choice(np.arange(3), 2)) is np.ndarray
    assert type(rng.choice(3)) is type(rng.choice(2, p=[0.5, 0.5])) is np.int64
    assert type(rng.exponential()) is np.float32
    assert rng.choice(["a", "b"], p=[0, 1]) == "b"
    x = put(np.float32([0.5, 0.5]), device)
    results = (
        rng.permutation(x),
        rng.choice(2, 3, p=x),
        pair(device)[0].choice(np.ones(2), p=[1, 0]),
    )
    assert {result.device.kind for result in results} == {device}


@pytest.mark.parametrize("is_live", [False, True])
@pytest.mark.parametrize("has_device", [False, True])
def test_compiled_calls_advance_as_plain_ones(device, is_live, has_device):
    def draws(rng):
        def function(x, p, scale):
            rng.shuffle(x)
            if is_live:
                float(x[0])
            return (
                *(x + 0, rng.permutation(x), rng.choice(x, 3), rng.choice(x, 5, False)),
                *(rng.choice(x, 1, False), rng.choice(x, 4, p=p), rng.choice(x, 3, False, p)),
                rng.exponential(scale, 3),
            )

        return function

    rng = nk.random.default_rng(3, device=device if has_device else None)
    plain, compiled = draws(copy.copy(rng)), nk.compile(draws(rng), strict=not is_live)
    x, y = (put(np.arange(9, dtype=np.float32), device) for _ in range(2))
    p = put(probabilities(9, "float32"), device)
    for scale in (1.0, 2.0, 3.0):
        for got, expected in zip(compiled(x, p, scale), plain(y, p, scale), strict=True):
            assert_close(got, nk.asarray(expected).numpy(), rtol=1e-6)
    with pytest.raises(ValueError, match="p must sum to 1"):
        compiled(x, p * 2, 1.0)


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("rng.permutation(x, 1)", np.exceptions.AxisError),
        ("rng.shuffle(np.broadcast_to(x, (2, 3)))", ValueError),
        ("rng.shuffle((1, 2))", TypeError),
        ("rng.shuffle([1, 2], 1)", NotImplementedError),
        ("rng.choice(0)", ValueError),
        ("rng.choice(2.5)", ValueError),
        ("rng.choice(x[:0], 1)", ValueError),
        ("rng.choice(3, -1)", ValueError),
        ("rng.choice(3, 4, False)", ValueError),
        ("rng.choice(4, p=x)", ValueError),
        ("rng.choice(3, p=x * 5)", ValueError),
        ("rng.choice(3, p=1 - x * 2)", ValueError),
        ("rng.choice(3, p=x * np.nan)", ValueError),
        ("rng.choice(3, 3, False, x)", ValueError),
        ("rng.exponential(-1)", ValueError),
        ("rng.exponential(-x)", ValueError),
        ("rng.exponential(x, 2)", ValueError),
        ("rng.standard_exponential(2, x.dtype, out=x)", ValueError),
        ("rng.standard_exponential(2, int)", TypeError),
    ],
)
def test_errors_are_numpys_and_use_no_numbers(device, line, error):
    (rng, stream), x = pair(device), np.float32([0, 0.25, 0.75])
    for names in ({"rng": np.random.default_rng(0), "x": x}, {"rng": rng, "x": put(x, device)}):
        with pytest.raises(error):
            eval(line, {"np": np, **names})
    assert_same(rng.random(3), stream.random(3))


def assert_distributed(outcomes, chances):
    counts = collections.Counter(outcomes)
    assert set(counts) <= set(chances)
    expected = np.array(list(chances.values())) * counts.total()
    assert scipy.stats.chisquare([counts[x] for x in chances], expected).pvalue > SIGNIFICANCE


def test_every_order_is_as_likely():
    rng = nk.random.default_rng(5)
    orders = (tuple(rng.permutation(4)) for _ in range(2400))
    assert_distributed(orders, dict.fromkeys(itertools.permutations(range(4)), 1 / 24))


def test_a_sparse_sample_is_uniform_and_distinct():
    rng = nk.random.default_rng(6)
    samples = np.array([rng.choice(400, 50, replace=False) for _ in range(400)])
    assert all(len(set(row)) == 50 for row in samples)
    for part in (samples[:, :10], samples[:, -10:]):
        assert_distributed(part.ravel() // 10, dict.fromkeys(range(40), 1 / 40))


def test_weighted_samples_follow_p():
    rng, p = nk.random.default_rng(7), [0.5, 0, 0.3, 0.15, 0.05]
    chances = {i: x for i, x in enumerate(p) if x}
    assert_distributed(rng.choice(5, 100_000, p=p).tolist(), chances)
    pairs = {(i, j): p[i] * p[j] / (1 - p[i]) for i, j in itertools.permutations(chances, 2)}
    assert_distributed((tuple(rng.choice(5, 2, False, p)) for _ in range(1000)), pairs)
    # Among many items, of which half are three times as likely, few draws change little.
    many = np.tile([1, 3], 50_000) / 200_000
    assert_distributed(rng.choice(many.size, 2000, False, many) % 2, {0: 0.25, 1: 0.75})


def test_exponential_distribution():
    x = nk.random.default_rng(8).exponential(2.5, 100_000)
    assert scipy.stats.kstest(x, "expon", (0, 2.5)).pvalue > SIGNIFICANCE
    assert math.copysign(1, x.min()) == 1


def test_what_is_no_sequence_is_named():
    rng = nk.random.default_rng(0)
    with pytest.raises(ValueError, match="choice: needs an integer or a sequence, not a set"):
        rng.choice({1, 2})
    with pytest.raises(TypeError, match="shuffle: needs an array with an axis"):
        rng.shuffle(np.array(1))
