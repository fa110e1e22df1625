"""Sums that share a pass: variance, batch norm's gradient, and their compiled forms."""

import numpy as np
import pytest
from numpy.lib.array_utils import normalize_axis_tuple
from support.compare import assert_close, assert_same
from support.data import sample, whole_numbers
from support.graphs import check_compiled
from support.layouts import put

import numkern as nk

# On both sides of a vector, a run of rows or columns, a long row, a tile and a part.
FORMS = [
    *(((5, columns), 1) for columns in (32, 33, 47, 511, 1023, 1025, 2049, 8192, 8193, 40001)),
    *(((rows, 67), 0) for rows in (32, 33, 39, 130, 700)),
    *(((rows, 3), 0) for rows in (33, 65, 1031, 70001)),
    *(((23, 3, columns), (0, 2)) for columns in (15, 16, 17, 49, 127, 128)),
    ((9, 300, 4, 3), (0, 2)),
    ((7, 2, 70, 3), (0, 2)),
    ((33, 4100), 0),
    ((4000, 160), None),
    ((1200, 160), 0),
    ((2, 1025), 1),
    ((5, 3, 131), (0, 2)),
]
each_form = pytest.mark.parametrize(("shape", "axis"), FORMS, ids=str)


def moments(x, axis):
    return x.mean(axis, keepdims=True), x.var(axis)


@each_form
@pytest.mark.parametrize(("dtype", "offset"), [("float32", 1e4), ("float64", 1e12)])
def test_small_spread_beside_a_large_mean(device, shape, axis, dtype, offset):
    x = offset + sample(shape, dtype)
    # NumPy sums pairwise only along adjacent elements.
    axes = normalize_axis_tuple(range(x.ndim) if axis is None else axis, x.ndim)
    rows = np.moveaxis(x - offset, axes, range(-len(axes), 0)).astype(np.longdouble, "C")
    expected = rows.reshape(*rows.shape[: -len(axes)], -1).var(-1).astype(np.float64)
    for view in (put(x, device), put(np.repeat(x, 2, -1), device)[..., ::2]):
        assert_close(nk.var(view, axis), expected, rtol=16 * np.finfo(dtype).eps)


@each_form
def test_values_unlike_the_first_few(device, shape, axis):
    ramp = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
    for x in (ramp, 1e6 * (ramp == 0), 1e3 * (ramp < ramp.size / 4), np.exp(-ramp / 9)):
        x = (x + 1e-3 * sample(shape)).astype(np.float32)
        assert_close(nk.var(put(x, device), axis), x.var(axis, np.float64), rtol=3e-6)


@each_form
def test_constant_has_no_variance(device, shape, axis):
    assert not nk.any(nk.var(put(np.full(shape, 0.1, np.float32), device), axis))


@each_form
def test_values_that_are_not_finite(device, shape, axis):
    compiled = nk.compile(lambda x: moments(x, axis))
    for place in (0, 1, np.prod(shape) // 2, -1):
        for value, last in [(np.inf, 0), (-np.inf, 0), (np.nan, 0), (np.inf, -np.inf)]:
            x = whole_numbers(shape)
            x.flat[-1] = last
            x.flat[place] = value
            with np.errstate(invalid="ignore"):
                mean, variance = moments(x.astype(np.float64), axis)
            assert_close(compiled(put(x, device))[0], mean, atol=1e-5)
            assert_close(nk.var(put(x, device), axis), variance, rtol=1e-5)


@pytest.mark.parametrize("axis", [0, 1])
def test_variance_that_overflows(device, axis):
    assert_same(
        nk.var(put(1e30 * sample((300, 300)), device), axis), np.full(300, np.inf, np.float32)
    )


def test_count_past_the_integers_of_float32(device):
    x = nk.broadcast_to(put(np.float32([[9999], [10001]]), device), (10_000_000, 2, 2))
    assert_close(nk.var(x, (0, 1)), np.ones(2), rtol=1e-6)


@pytest.mark.parametrize(
    "shape",
    [
        (23, 5, 15),
        (23, 5, 16),
        (23, 70, 49),
        (3, 5, 128),
        (2, 3, 8200),
        (31, 70, 1),
        (33, 70, 1),
        (1031, 3, 1),
    ],
    ids=str,
)
@pytest.mark.parametrize("layout", ["planes", "channels_last", "mixed", "strided"])
def test_sums_of_the_batch_norm_gradient(device, shape, layout):
    def arrange(x, is_last):
        if layout == "strided":
            return put(np.repeat(x, 2, -1), device)[..., ::2]
        if is_last:
            return put(np.moveaxis(x, 1, -1).copy(), device).transpose((0, 2, 1))
        return put(x, device)

    # Whole numbers, so that any order of adding gives the same sums.
    dy, x = whole_numbers(shape), 10000 + whole_numbers(shape, seed=1)
    mean = 10000 + whole_numbers(shape[1], seed=2)
    inv_std = np.exp2(whole_numbers(shape[1], seed=3))
    data = arrange(dy, layout == "channels_last"), arrange(x, layout in ("channels_last", "mixed"))
    saved = put(np.repeat(mean, 2), device)[::2], put(inv_std[::-1].copy(), device)[::-1]
    for function in (nk.nn.batch_norm_backward, nk.compile(nk.nn.batch_norm_backward)):
        _, dscale, dbias = function(*data, saved[1], *saved)
        assert_same(dbias, dy.sum((0, 2)))
        assert_same(dscale, (dy * (x - mean[:, None])).sum((0, 2)) * inv_std)


def deviations(a, centre):
    return ((a - centre) ** 2).sum(1)


def sums_around_an_update(a, b):
    first = a.sum(1)
    a += b
    return first, (a * b).sum(1)


@pytest.mark.parametrize(
    ("function", "kernels"),
    [
        pytest.param(lambda a, b: a.var(0), 1, id="var"),
        pytest.param(lambda a, b: a.astype("int8").std(1, ddof=1), 1, id="std"),
        pytest.param(lambda a, b: deviations(a, a.mean(1, keepdims=True)), 1, id="spelt_out"),
        pytest.param(lambda a, b: (a.mean(0), (a * b).mean(0)), 1, id="siblings"),
        pytest.param(lambda a, b: (a.sum(1), abs(a).sum(1), (a * b).sum(1)), 1, id="three"),
        pytest.param(lambda a, b: deviations(a, a.mean(1)), 2, id="mean_of_another_row"),
        pytest.param(lambda a, b: deviations(a, b.mean(1, keepdims=True)), 1, id="other_mean"),
        pytest.param(lambda a, b: deviations(a, a.sum(1, keepdims=True)), 2, id="not_a_mean"),
        pytest.param(lambda a, b: (a.sum(0), (a * b).sum(1)), 2, id="other_axis"),
        pytest.param(lambda a, b: a[1:].var(0), 1, id="few_terms"),
        pytest.param(sums_around_an_update, 1, id="updated"),
    ],
)
def test_compiled_sums_share_a_pass(device, function, kernels):
    a, b = whole_numbers((32, 32)), whole_numbers((32, 32), seed=1)
    check_compiled(function, device, a, b, kernels=kernels, tolerance=1e-6)


def test_a_pair_is_printed_but_saved_as_two_sums(device):
    x = sample((40, 9))
    graph = nk.trace(lambda x: x.var(0), x)
    assert "squared_deviations" in str(graph)
    loaded = nk.Graph.from_json(graph.to_json(), device=device)
    assert loaded.kernel_count == 1
    assert_close(loaded(put(x, device)), x.var(0, np.float64), rtol=1e-5)


def test_two_sums_of_many_arrays(device):
    """As a pair, they would have more operands than one kernel may."""
    arrays = [whole_numbers((3, 40), seed=seed) for seed in range(41)]

    def function(x, *others):
        return sum(others[:20], x).sum(1), sum(others[20:], x).sum(1)

    results = nk.compile(function)(*(put(x, device) for x in arrays))
    for actual, expected in zip(results, function(*arrays), strict=True):
        assert_same(actual, expected)
