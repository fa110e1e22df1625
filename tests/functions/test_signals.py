"""Convolutions, derivatives, integrals, interpolation, polynomials, and two products."""

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from hypothesis.extra import numpy as arrays
from support.agreement import agrees, examples
from support.compare import assert_same
from support.data import sample, whole_numbers
from support.layouts import put

import numkern as nk

inf, nan = np.inf, np.nan
WAYS = st.sampled_from(["eager", "eager", "replayed"])


def test_convolutions_as_numpy(device):
    lengths = st.integers(1, 6) | st.integers(1, 150)

    @settings(max_examples=examples(device, 90))
    @given(
        st.sampled_from([np.convolve, np.correlate]),
        st.sampled_from(["full", "same", "valid"]),
        st.tuples(lengths, lengths),
        st.sampled_from(["float32", "float64", "float16", "int8", "uint32", "int64", "bool"]),
        WAYS,
    )
    def run(function, mode, sizes, dtype, way):
        a, v = (whole_numbers(n, "int8", seed).astype(dtype) for seed, n in enumerate(sizes))
        agrees(device, lambda a, v: function(a, v, mode), a, v, way=way)

    run()


def test_integers_convolve_exactly(device):
    a = np.array([2**55 + 1, 3, -(2**54) - 1] * 9)
    agrees(device, lambda a, v: np.convolve(a, v), a, np.int8([1, -2, 5]))


@pytest.mark.parametrize("taps", [5, 40])
def test_nan_and_infinity_reach_only_their_own_results(device, taps):
    for special in (nan, inf):
        for which in (0, 1):
            a, v = operands = np.ones(90, np.float32), np.ones(taps, np.float32)
            operands[which][3] = special
            agrees(device, lambda a, v: np.convolve(a, v), a, v)


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_convolution_takes_linear_memory(device, dtype):
    a, v = (put(np.ones(n, dtype), device) for n in (6000, 2000))
    nk.synchronize(device)
    nk.memory.empty_cache(device)
    np.convolve(a, v).numpy()
    # The windows would take 32 MB.
    assert nk.memory.stats(device).cached < 8 << 20


def test_gradient_as_numpy(device):
    @settings(max_examples=examples(device, 50))
    @given(
        arrays.array_shapes(min_side=3, max_side=6),
        st.sampled_from(["float32", "float64", "float16", "uint8"]),
        st.sampled_from([1, 2]),
        WAYS,
        st.data(),
    )
    def run(shape, dtype, edge_order, way, data):
        f = np.abs(whole_numbers(shape)).astype(dtype)
        axes = data.draw(arrays.valid_tuple_axes(len(shape), min_size=1))
        spacings = [
            data.draw(
                st.sampled_from([0.5, 2])
                | arrays.arrays("int32", shape[axis], elements=st.integers(1, 3)).map(np.cumsum)
            )
            for axis in axes
        ]

        def call(f, *spacings):
            return np.gradient(f, *spacings, axis=axes, edge_order=edge_order)

        agrees(device, call, f, *spacings, ulps=8, scale=8, way=way)

    run()


def test_even_coordinates_leave_out_the_middle_value(device):
    f = np.float32([1, 2, nan, 8, 16])
    agrees(device, lambda f, x: np.gradient(f, x), f, np.arange(5) * 0.5 + 1e9, ulps=2)
    agrees(device, lambda f, x: np.gradient(f, x), f[:2], np.uint8([7, 3]), ulps=2)


def test_trapezoid(device):
    def call(y, x):
        return (
            *(np.trapezoid(y), np.trapezoid(y, dx=0.25, axis=0), np.trapezoid(y, x)),
            *(np.trapezoid(y, x[:, 0], axis=0), np.trapezoid(y[:, :1])),
        )

    for dtype in ("float32", "int16"):
        agrees(device, call, whole_numbers((3, 5), dtype), whole_numbers((3, 5), dtype, seed=1))


def test_interp_as_numpy(device):
    numbers = st.integers(-8, 8).map(lambda n: n / 2)
    special = numbers | numbers | st.sampled_from([inf, -inf, nan])

    @settings(max_examples=examples(device, 90))
    @given(
        st.lists(st.tuples(numbers, special), min_size=2, max_size=6),
        st.fixed_dictionaries({}, optional={"left": special, "right": special}),
        WAYS,
    )
    def run(points, options, way):
        xp, fp = np.array(points).T
        x = np.append(np.arange(5, -5, -0.25), [inf, -inf, nan])
        agrees(
            device,
            lambda *a: np.interp(*a, **options),
            x,
            np.sort(xp),
            fp,
            ulps=4,
            scale=8,
            way=way,
        )

    run()


def test_interp_options(device):
    def call(x, xp, fp):
        return (
            *(np.interp(x, xp, fp, period=-5), np.interp(x, xp[:1], fp[:1], 7, 9)),
            *(np.interp(2.5, xp, fp), np.interp(x[:0], xp, fp), np.interp(x, [-inf, 0, inf], fp)),
        )

    x = whole_numbers((4, 5)) * 2
    agrees(device, call, x, np.array([0, 3, 9]), np.float32([1, -2, 4]), ulps=4, scale=4)


def test_polyval_kron_and_cross(device):
    def call(a, b):
        return (
            *(np.polyval(b[0], a), np.polyval([1.5, 0, 2], a), np.polyval(b[:0, 0], a)),
            *(np.polyval(b[0], 2), np.kron(a, b.T), np.kron(b[0], a), np.kron(a[0, 0, 0], 2)),
            *(np.cross(a, b), np.cross(a, b.T, axisb=0, axisc=0), np.cross(b[0], [1, 0, 2])),
        )

    for dtype in ("float32", "int8"):
        agrees(device, call, whole_numbers((2, 4, 3), dtype), whole_numbers((4, 3), dtype, seed=1))


def test_operands_of_other_dtypes_are_left_to_numpy(cpu):
    x = sample(5, "float64")
    spacing = np.longdouble([0, 1, 3, 4, 8])
    assert_same(np.gradient(put(x, cpu), spacing), np.gradient(x, spacing))


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("np.convolve(x, x[:0])", ValueError),
        ("np.convolve(x[None], x)", ValueError),
        ("np.correlate(x, x, 'wide')", ValueError),
        ("np.gradient(x[:1])", ValueError),
        ("np.gradient(x[:2], edge_order=2)", ValueError),
        ("np.gradient(x, edge_order=3)", ValueError),
        ("np.gradient(x, x[1:])", ValueError),
        ("np.gradient(x, 1, 2)", TypeError),
        ("np.trapezoid(x, x[2:])", ValueError),
        ("np.interp(x, x, x[1:])", ValueError),
        ("np.interp(x, x[:0], x[:0])", ValueError),
        ("np.interp(x, x, x, period=0)", ValueError),
        ("np.cross(x, x)", ValueError),
        ("np.linalg.cross(x[:2], x[:2])", ValueError),
        ("np.polyval(2, x)", TypeError),
    ],
)
def test_errors_are_numpys(device, line, error):
    values = np.arange(6, dtype=np.float32)
    for x in (values, put(values, device)):
        with pytest.raises(error):
            eval(line, {"np": np, "x": x})
