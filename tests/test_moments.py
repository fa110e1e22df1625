"""Sums that share a pass on the CPU: variance, batch norm's gradient, and their compiled forms."""

import numpy as np
import pytest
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
    ((2, 1025), 1),
    ((5, 3, 131), (0, 2)),
]
each_form = pytest.mark.parametrize(("shape", "axis"), FORMS, ids=str)


def moments(x, axis):
    return x.mean(axis, keepdims=True), x.var(axis)


@each_form
@pytest.mark.parametrize(("dtype", "offset"), [("float32", 1e4), ("float64", 1e12)])
def test_small_spread_beside_a_large_mean(cpu, shape, axis, dtype, offset):
    x = offset + sample(shape, dtype)
    expected = (x - offset).astype(np.longdouble).var(axis).astype(np.float64)
    for view in (x, np.repeat(x, 2, -1)[..., ::2]):
        assert_close(nk.var(view, axis), expected, rtol=16 * np.finfo(dtype).eps)


@each_form
def test_values_unlike_the_first_few(cpu, shape, axis):
    ramp = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
    for x in (ramp, 1e6 * (ramp == 0), 1e3 * (ramp < ramp.size / 4), np.exp(-ramp / 9)):
        x = (x + 1e-3 * sample(shape)).astype(np.float32)
        assert_close(nk.var(x, axis), x.var(axis, np.float64), rtol=3e-6)


@each_form
def test_constant_has_no_variance(cpu, shape, axis):
    assert not nk.var(np.full(shape, 0.1, np.float32), axis).any()


@each_form
def test_values_that_are_not_finite(cpu, shape, axis):
    compiled = nk.compile(lambda x: moments(x, axis))
    for place in (0, 1, np.prod(shape) // 2, -1):
        for value, last in [(np.inf, 0), (-np.inf, 0), (np.nan, 0), (np.inf, -np.inf)]:
            x = whole_numbers(shape)
            x.flat[-1] = last
            x.flat[place] = value
            with np.errstate(invalid="ignore"):
                mean, variance = moments(x.astype(np.float64), axis)
            assert_close(compiled(x)[0], mean, atol=1e-5)
            assert_close(nk.var(x, axis), variance, rtol=1e-5)


@pytest.mark.parametrize("axis", [0, 1])
def test_variance_that_overflows(cpu, axis):
    assert_same(nk.var(1e30 * sample((300, 300)), axis), np.full(300, np.inf, np.float32))


def test_count_past_the_integers_of_float32(cpu):
    x = np.broadcast_to(np.float32([9999, 10001])[:, None], (10_000_000, 2, 2))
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
def test_sums_of_the_batch_norm_gradient(cpu, shape, layout):
    def arrange(x, is_last):
        x = np.moveaxis(np.moveaxis(x, 1, -1).copy(), -1, 1) if is_last else x
        return np.repeat(x, 2, -1)[..., ::2] if layout == "strided" else x

    # Whole numbers, so that any order of adding gives the same sums.
    dy = arrange(whole_numbers(shape), layout == "channels_last")
    x = arrange(10000 + whole_numbers(shape, seed=1), layout in ("channels_last", "mixed"))
    mean = (10000 + whole_numbers(2 * shape[1], seed=2))[::2]
    inv_std = np.exp2(whole_numbers(shape[1], seed=3))[::-1]
    for function in (nk.nn.batch_norm_backward, nk.compile(nk.nn.batch_norm_backward)):
        _, dscale, dbias = function(dy, x, inv_std, mean, inv_std)
        assert_same(dbias, dy.sum((0, 2)))
        assert_same(dscale, (dy * (x - mean[:, None])).sum((0, 2)) * inv_std)


def deviations(a, centre):
    return ((a - centre) ** 2).sum(1)


def sums_around_an_update(a, b):
    first = a.sum(1)
    a += b
    return first, (a * b).sum(1)


@pytest.mark.parametrize(
    ("function", "apart", "paired"),
    [
        pytest.param(lambda a, b: a.var(0), 2, 1, id="var"),
        pytest.param(lambda a, b: a.astype("int8").std(1, ddof=1), 3, 2, id="std"),
        pytest.param(lambda a, b: deviations(a, a.mean(1, keepdims=True)), 2, 1, id="spelt_out"),
        pytest.param(lambda a, b: (a.mean(1), (a * b).mean(1)), 2, 1, id="siblings"),
        pytest.param(lambda a, b: (a.sum(1), abs(a).sum(1), (a * b).sum(1)), 3, 2, id="three"),
        pytest.param(lambda a, b: deviations(a, a.mean(1)), 2, 2, id="mean_of_another_row"),
        pytest.param(lambda a, b: deviations(a, b.mean(1, keepdims=True)), 2, 2, id="other_mean"),
        pytest.param(lambda a, b: deviations(a, a.sum(1, keepdims=True)), 2, 2, id="not_a_mean"),
        pytest.param(lambda a, b: (a.sum(0), (a * b).sum(1)), 2, 2, id="other_axis"),
        pytest.param(lambda a, b: a[1:].var(0), 2, 2, id="few_terms"),
        pytest.param(sums_around_an_update, 3, 3, id="updated"),
    ],
)
def test_compiled_sums_are_paired_on_the_cpu_alone(device, function, apart, paired):
    a, b = whole_numbers((32, 32)), whole_numbers((32, 32), seed=1)
    kernels = paired if device == "cpu" else apart
    check_compiled(function, device, a, b, kernels=kernels, tolerance=1e-6)


def test_a_pair_is_printed_but_saved_as_two_sums(device):
    x = sample((40, 9))
    graph = nk.trace(lambda x: x.var(0), x)
    assert "squared_deviations" in str(graph)
    loaded = nk.Graph.from_json(graph.to_json(), device=device)
    assert loaded.kernel_count == (1 if device == "cpu" else 2)
    assert_close(loaded(put(x, device)), x.var(0, np.float64), rtol=1e-5)
