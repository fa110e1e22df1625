"""Histograms and digitize, whose bins are exactly NumPy's."""

import numpy as np
import pytest
from hypothesis import assume, given, settings, strategies as st
from support.agreement import agrees, examples
from support.compare import assert_close, assert_same
from support.data import sample, whole_numbers
from support.layouts import put

import numkern as nk

SPECIAL = [np.nan, np.inf, -np.inf, 0.0, -0.0]


def around(edges, dtype):
    """Each edge and its neighbours, but for the subnormals, which a GPU may flush to zero."""
    x = edges.astype(dtype)
    if x.dtype.kind != "f":
        return np.concatenate([x, x - 1, x + 1])
    x = np.concatenate([x, np.nextafter(x, np.inf), np.nextafter(x, -np.inf)])
    return x[(x == 0) | (np.abs(x) >= np.finfo(dtype).tiny)]


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
def test_whole_numbers_on_the_edges(device, dtype):
    for copies in (1, 21):
        x = np.tile(np.arange(50, dtype=dtype), copies)
        expected = np.array([1] * 48 + [2]) * copies
        agrees(device, lambda x: np.histogram(x, 49)[0], x, expected=expected, way="live")
        agrees(device, lambda x: np.histogram(x, 49, (0, 49))[0], x, expected=expected)


def test_equal_bins_as_numpy(device):
    @settings(max_examples=examples(device, 90))
    @given(
        st.sampled_from(["float32", "float64", "int32"]),
        st.sampled_from([0, -1, 0.1, -7.3, 1e4, -1e6]),
        st.sampled_from([1, 0.3, 7.3, 100, 1e6]),
        st.integers(1, 300),
    )
    def run(dtype, low, width, bins):
        limits = low, low + width
        assume(width / bins > 2e-7 * abs(low))
        x = around(np.histogram_bin_edges(np.zeros(0, dtype), bins, limits), dtype)
        agrees(device, lambda x: np.histogram(x, bins), x, way="eager")
        x = np.append(x, np.array(SPECIAL, dtype)) if dtype != "int32" else x
        agrees(device, lambda x: np.histogram(x, bins, limits), x)

    run()


@pytest.mark.parametrize(
    "edges", [[-1, 0, 0, 0.1, 2, 2], [-np.inf, 0.5, np.inf], [-2.0, -1, 0], [1]]
)
def test_given_edges(device, edges):
    x = np.append(around(np.array(edges, float), "float32"), np.float32(SPECIAL))
    agrees(device, lambda x: np.histogram(x, edges), x)
    agrees(device, lambda x, edges: np.histogram(x, edges), x, np.float32(edges))


def test_odd_inputs(device):
    def call(x):
        limits = x.min(), x.max() - 1
        return np.histogram(x[:0]), np.histogram(x[:1], 3), np.histogram(x, 5, limits)

    for dtype in ("float32", "float16", "uint8"):
        agrees(device, call, np.array([7, 250, 3, 100], dtype), way="live")


def test_a_range_of_float_arguments(device):
    compiled = nk.compile(lambda x, top: np.histogram(x, 4, (0, top)), strict=True)
    x = sample(99)
    for top in (0.5, 0.7):
        for pair in zip(compiled(put(x, device), top), np.histogram(x, 4, (0, top)), strict=True):
            assert_same(*pair)


def test_weights_and_density(device):
    x, w = sample((30, 9)), np.abs(whole_numbers((30, 9)))

    def call(x, w):
        return np.histogram(x, 7, (-1, 1), weights=w), np.histogram(x, [-1, 0, 2], None, True, w)

    for dtype in ("float32", "int16"):
        agrees(device, call, x, w.astype(dtype), ulps=2)


def test_weighted_sums_are_accurate_and_repeat(device):
    x, w = sample(200_000), np.full(200_000, 0.1, np.float32)
    first, second = (np.histogram(put(x, device), 2, weights=put(w, device))[0] for _ in range(2))
    assert_close(first, np.histogram(x, 2, weights=w.astype(float))[0], rtol=1e-5)
    assert_same(first, second.numpy())


def test_several_dimensions(device):
    points, w = whole_numbers((200, 3)), np.abs(whole_numbers(200, seed=1))

    def found(points, w):
        x, y, _ = points.T
        return (
            *(
                np.histogramdd(points, (2, 3, 4)),
                np.histogramdd([x, y], 3, [None, (0, 2)], True, w),
            ),
            *(np.histogramdd(x), np.histogram2d(x, y), np.histogram2d(x, y, [4, [-1, 0, 2]])),
        )

    agrees(device, found, points, w, ulps=2, way="live")
    agrees(device, lambda p, cuts: np.histogram2d(p[:, 0], p[:, 1], cuts), points, np.arange(-2, 3))
    assert {type(edges) for edges in nk.histogramdd(points)[1]} == {np.ndarray}


@pytest.mark.parametrize("right", [False, True])
def test_digitize(device, right):
    rising = [-0.3, 0.1, 0.1, 0.7, 2.0]
    x = np.append(around(np.array(rising), "float32"), np.float32(SPECIAL))
    for edges in (rising, rising[::-1], [0.7], []):
        agrees(device, lambda x, edges=edges: np.digitize(x, edges, right), x)
        agrees(device, lambda x, edges: np.digitize(x, edges, right), x, np.float32(edges))


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("np.histogram(x, 0)", ValueError),
        ("np.histogram(x, 2.5)", TypeError),
        ("np.histogram(x, x[::-1])", ValueError),
        ("np.histogram(x, [1, 0])", ValueError),
        ("np.histogram(x, x[None])", ValueError),
        ("np.histogram(x, 2, (1, 0))", ValueError),
        ("np.histogram(x, 2, (0, np.inf))", ValueError),
        ("np.histogram(x * np.nan)", ValueError),
        ("np.histogram(x, weights=x[1:])", ValueError),
        ("np.histogram2d(x, x[1:])", ValueError),
        ("np.histogramdd([x, x], [1, 2, 3])", ValueError),
        ("np.digitize(x, [0, 2, 1])", ValueError),
        ("np.digitize(x, abs(x - 2))", ValueError),
    ],
)
def test_errors_are_numpys(device, line, error):
    values = np.arange(6, dtype=np.float32)
    for x in (values, put(values, device)):
        with pytest.raises(error):
            eval(line, {"np": np, "x": x})
