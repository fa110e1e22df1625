"""Medians, quantiles, the reductions that pass over NaNs or take a mask, and covariances."""

import contextlib

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from hypothesis.extra import numpy as arrays
from support.agreement import agrees, examples, quietly
from support.compare import assert_close, assert_same
from support.data import sample, whole_numbers
from support.layouts import LAYOUTS, Placed, put

import numkern as nk
from numkern._functions.ranks import METHODS

inf, nan = np.inf, np.nan
WAYS = st.sampled_from(["eager", "eager", "replayed"])


@st.composite
def slices(draw, dtypes=("float32", "float64", "float16", "int32")):
    """An array with ties and perhaps NaNs, and the options of a reduction."""
    dtype = np.dtype(draw(st.sampled_from(dtypes)))
    values = st.integers(-9, 9)
    if dtype.kind == "f" and draw(st.booleans()):
        values |= st.just(nan)
    x = draw(
        arrays.arrays(dtype, arrays.array_shapes(max_side=6), elements=values, fill=st.nothing())
    )
    axis = draw(
        st.none() | st.integers(-x.ndim, x.ndim - 1) | arrays.valid_tuple_axes(x.ndim, min_size=1)
    )
    return x, {"axis": axis, "keepdims": draw(st.booleans())}


@pytest.mark.parametrize("copies", [1, 13, 205])
def test_median_of_infinities_and_of_small_integers(device, copies):
    x = np.tile(np.float32([inf, inf, inf, 0, 1]), copies)
    i = np.tile(np.int8([120, 126]), copies)

    def middles(x):
        return np.median(x), np.nanmedian(x), np.quantile(x, 0.5), np.nanpercentile(x, 50)

    agrees(device, middles, x, expected=(np.float32(inf),) * 4)
    agrees(device, middles, i, expected=(np.float64(123),) * 4)


def test_interpolation_where_numpy_overflows(device):
    q = np.float32([0, 0.25, 0.5, 1])
    for x, expected in (
        (np.int8([-128, 127]), [-128, -64.25, -0.5, 127]),
        (np.float32([-(2.0**127), 2.0**127]), [-(2.0**127), -(2.0**126), 0, 2.0**127]),
        (np.float32([1, inf]), [1, inf, inf, inf]),
        (np.float32([-inf, 1]), [-inf, -inf, -inf, 1]),
        (np.float32([-inf, inf]), [-inf, nan, nan, inf]),
    ):
        agrees(device, lambda x, q: np.quantile(x, q), x, q, expected=np.float32(expected))


def test_medians_as_numpy(device):
    @settings(max_examples=examples(device, 50))
    @given(slices(), st.sampled_from([np.median, np.nanmedian]), WAYS)
    def run(case, function, way):
        x, options = case
        agrees(device, lambda x: function(x, **options), x, way=way)

    run()


def test_quantiles_as_numpy(device):
    fractions = st.integers(0, 20).map(lambda n: n / 20)

    @settings(max_examples=examples(device, 120))
    @given(
        slices(("float32", "float64", "int32")),
        st.sampled_from([np.quantile, np.nanquantile, np.percentile, np.nanpercentile]),
        fractions | st.lists(fractions, min_size=1, max_size=3),
        st.sampled_from(METHODS),
        WAYS,
    )
    def run(case, function, q, method, way):
        x, options = case
        if "percentile" in function.__name__:
            q = np.multiply(q, 100).tolist()

        def call(x):
            return function(x, q, method=method, **options)

        # NumPy's dtype for a slice of NaNs is that of the input.
        dtype = call(np.zeros_like(x)).dtype
        expected = quietly(call, x.astype(float)).astype(dtype)
        agrees(device, call, x, expected=expected, ulps=4, scale=9, way=way)

    run()


@pytest.mark.parametrize("function", [np.quantile, np.nanquantile])
def test_one_trace_serves_every_q(device, function):
    x = sample((3, 11))
    x[1, 4] = nan
    for method in METHODS if device == "cpu" else ("linear", "nearest"):
        # A graph refuses another value of a number that its trace has looked at.
        graph = nk.trace(
            lambda x, q, how=method: function(x, q, 1, method=how), put(x, device), 0.5
        )
        for q in (n / 20 for n in range(21)):
            expected = function(x, q, 1, method=method)
            assert_close(graph(put(x, device), q), expected, atol=1e-6, what=f"{method} at {q}")
        for q in (-1e-9, 1.000000001, nan, inf):
            with pytest.raises(ValueError, match=r"q must lie in \[0, 1\]"):
                graph(put(x, device), q)


def test_long_rows(device):
    x = sample((2, 20001))
    holed = np.where(x > 0.5, np.float32(nan), x)
    agrees(device, lambda x: (np.median(x, 1), np.median(x)), x, ulps=1)
    agrees(device, lambda x: np.nanmedian(x, 1), holed, ulps=1)
    agrees(device, lambda x: np.nanquantile(x, 0.3, 1), holed, ulps=4)
    agrees(
        device,
        lambda x, q: np.nanquantile(x, q, 1),
        holed,
        np.array([0.1, 1]),
        expected=np.nanquantile(holed.astype(float), [0.1, 1], 1),
        ulps=4,
    )


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout(cpu, layout):
    x = Placed(whole_numbers((3, 4, 5)), cpu, layout)
    for axis in (None, 1, (0, 2)):
        assert_same(np.median(x.array, axis, overwrite_input=True), np.median(x.values, axis))
    x.assert_unchanged("median")


def test_empty_and_0d(device):
    def call(e, s):
        return (
            *(
                f(e, axis)
                for f in (np.median, np.nanmedian, np.nanmean, np.nanvar)
                for axis in (0, 1)
            ),
            *(np.quantile(e, [0.5], 0), np.nanquantile(e, 0.5, 1), np.nanmax(e, 0)),
            *(np.nanmin(e, 1, initial=2), np.median(s), np.quantile(s, 0.3), np.quantile(s, [])),
        )

    agrees(device, call, np.zeros((3, 0), np.float32), np.array(2, np.float32))


def test_a_median_is_a_scalar(cpu):
    middle = before = np.median(put(np.float32([1, 2, 6]), cpu))
    middle += 1
    assert (before, middle) == (2, 3)
    assert type(nk.quantile(np.float32([1, 2]), 0.5)) is np.float32


def test_masked_and_nan_reductions_as_numpy(device):
    with_initial = [np.nansum, np.nanmin, np.nanmax, np.fmin.reduce]
    with_ddof = [np.var, np.std, np.nanvar, np.nanstd]

    @settings(max_examples=examples(device, 150))
    @given(
        slices(), st.sampled_from([*with_initial, *with_ddof, np.mean, np.nanmean]), WAYS, st.data()
    )
    def run(case, function, way, data):
        x, options = case
        masks = data.draw(st.lists(arrays.arrays(bool, x.shape[-1:]), max_size=1))
        if function in with_initial and (masks or data.draw(st.booleans())):
            options["initial"] = 3
        if function in with_ddof:
            options["ddof"] = data.draw(st.integers(0, 2))

        def call(x, where=True):
            return function(x, where=where, **options)

        agrees(device, call, x, *masks, ulps=16, scale=1, way=way)

    run()


def test_extremes_tell_nan_from_infinity(device):
    x = np.float32([[nan, nan], [-inf, nan], [nan, inf]])
    agrees(device, lambda x: (np.nanmax(x, 1), np.nanmin(x, 1)), x)


def test_a_slice_of_nans_has_no_position(device):
    compiled = nk.compile(lambda x: np.nanargmax(x, 1), strict=True)
    assert compiled(put(np.float32([[nan, 1], [2, nan]]), device)).tolist() == [1, 0]
    for function in (compiled, lambda x: np.nanargmin(x, 1)):
        with pytest.raises(ValueError, match="nothing but NaN"):
            function(put(np.float32([[nan, nan], [2, nan]]), device))


def test_float16_means_do_not_overflow(device):
    x = np.full(70001, 300, np.float16)
    x[0] = nan
    agrees(device, lambda x: (np.nanmean(x), np.nanstd(x)), x, expected=(x[1], np.float16(0)))


def test_weighted_averages(device):
    def call(x, w):
        return (
            np.average(x, (2, 0), w, True, keepdims=True),
            np.average(x[:, 0].T, weights=w),
            np.average(x, 1, returned=True),
        )

    w = np.abs(whole_numbers((4, 2))) + 1
    for dtype in ("float32", "int8"):
        agrees(device, call, whole_numbers((2, 3, 4), dtype), w, ulps=4, way="live")


def test_covariances(device):
    x, y = sample((3, 7), "float64"), sample(7, "float64", seed=1)

    def plain(x, y):
        return (
            *(np.cov(x, y), np.cov(x.T, rowvar=False, bias=True), np.cov(y, ddof=2)),
            *(np.cov(x, dtype="float32"), np.cov(x[:, :1]), np.cov(x[:0])),
            *(np.corrcoef(x, y), np.corrcoef(y), np.corrcoef(x.T, x.T, False)),
        )

    def weighted(x, f, a):
        return np.cov(x, fweights=f), np.cov(x, aweights=a), np.cov(x, None, True, False, 2, f, a)

    agrees(device, plain, x, y, ulps=16, scale=1)
    agrees(device, weighted, x, np.arange(7), np.abs(y), ulps=16, scale=1, way="live")


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("np.quantile(x, 1.5)", ValueError),
        ("np.percentile(x, x[0] - 1)", ValueError),
        ("np.quantile(x, 0.5, method='best')", ValueError),
        ("np.quantile(x[:0], 0.5)", IndexError),
        ("np.quantile(x > 1, 0.5)", TypeError),
        ("np.median(x, 2)", np.exceptions.AxisError),
        ("np.median(x, (0, 0))", ValueError),
        ("np.nanmax(x[:0])", ValueError),
        ("np.nanmax(x, where=x > 1)", ValueError),
        ("np.nanvar(x, ddof=1, correction=1)", ValueError),
        ("np.mean(x, where=x)", TypeError),
        ("np.average(x, weights=x[0])", TypeError),
        ("np.average(x, 0, x[0])", ValueError),
        ("np.average(x, 1, x[0] - 1)", ZeroDivisionError),
        ("np.average(x, 0, [1, -1])", ZeroDivisionError),
        ("np.cov(x[None])", ValueError),
        ("np.cov(x, ddof=0.5)", ValueError),
        ("np.cov(x, fweights=x[0] / 2)", TypeError),
        ("np.cov(x, aweights=x[0] - 1)", ValueError),
        ("np.cov(x, aweights=x[:, 0])", RuntimeError),
    ],
)
def test_errors_are_numpys(device, line, error):
    values = np.arange(6, dtype=np.float32).reshape(2, 3)
    for x in (values, put(values, device)):
        with pytest.raises(error):
            eval(line, {"np": np, "x": x})


def test_where_takes_pythons_numbers_for_their_truth(device):
    def reduce(x):
        kept = [1, 0, 1]
        return np.sum(x, where=kept), np.nanmean(x, where=kept), x.var(where=kept), x.sum(where=0)

    agrees(device, reduce, np.float32([1, 5, 3]))


@pytest.mark.parametrize("reduce", [np.sum, np.max, np.nanmin])
@pytest.mark.parametrize(
    ("dtype", "initial", "error"),
    [("float32", [1, 2], ValueError), ("int32", nan, ValueError), ("int32", inf, OverflowError)],
)
def test_initial_that_numpy_refuses(device, reduce, dtype, initial, error):
    x = np.ones((2, 2), dtype)
    for operand in (x, put(x, device)):
        with pytest.raises(error):
            reduce(operand, axis=0, initial=initial)


def test_numpys_marker_for_an_option_that_was_not_given(device):
    unset = {"keepdims": np._NoValue, "where": np._NoValue}
    agrees(device, lambda x: (np.nansum(x, **unset), np.mean(x, **unset)), np.float32([1, 3]))


def position_or_minus_one(x):
    try:
        with np.errstate(all="ignore"):
            return sum([np.nanargmax(row) for row in x[None]])
    except ValueError:
        return -1


def position_unless_suppressed(x):
    with contextlib.suppress(ValueError):
        return np.nanargmax(x)
    return -1


# A live call lets NumPy have the last word on an error, with a warning from a GPU.
@pytest.mark.filterwarnings("ignore::numkern.FallbackWarning")
@pytest.mark.parametrize("function", [position_or_minus_one, position_unless_suppressed])
def test_a_compiled_function_catches_a_failed_check(device, function):
    compiled = nk.compile(lambda x: function(x), device=device)
    inputs = [1, 2], [nan, nan], [2, nan]
    assert [int(compiled(np.float32(x))) for x in inputs] == [1, -1, 0]


def test_a_check_is_replayed_if_the_function_cannot_catch_it(device):
    def position(x):
        with np.errstate(all="ignore"):
            return sum([np.nanargmax(row) for row in x[None]])

    compiled = nk.compile(position, device=device, strict=True)
    # A handler outside the compiled function sees the error either way.
    try:
        assert compiled(np.float32([nan, 2])) == 1
    finally:
        with pytest.raises(ValueError, match="nothing but NaN"):
            compiled(np.float32([nan, nan]))
