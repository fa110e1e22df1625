"""Reductions and scans of complex numbers, at lengths on both sides of the kernels' widths."""

import numpy as np
import pytest
from support.complex_data import (
    COMPLEX_DTYPES,
    assert_parts,
    from_parts,
    gaussian_integers,
    special_pairs,
)
from support.layouts import LAYOUTS, Placed, put

import numkern as nk

pytestmark = pytest.mark.parametrize("dtype", COMPLEX_DTYPES)


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((), None), ((70001,), 0), ((300, 5), 1), ((3000, 36), 0), ((9, 7, 130), (0, 2))],
)
def test_sums(device, dtype, shape, axis):
    z = gaussian_integers(shape, dtype)
    x = put(z, device)
    assert_parts(nk.sum(x, axis), z.sum(axis))
    assert_parts(nk.mean(x, axis, keepdims=True), z.mean(axis, keepdims=True), ulps=2)
    variance = z.astype(complex).var(axis).astype(z.real.dtype)
    assert_parts(nk.var(x, axis), variance, ulps=64)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", ["sum", "max", "argmin", "cumsum", "any"])
def test_layouts(cpu, dtype, layout, name):
    x = Placed(gaussian_integers((5, 37, 70), dtype), cpu, layout)
    for axis in (None, 0, 1, 2):
        assert_parts(getattr(nk, name)(x.array, axis), getattr(np, name)(x.values, axis))
    x.assert_unchanged(name)


@pytest.mark.parametrize("name", ["sum", "prod", "min"])
def test_out_may_be_strided_wider_or_the_input(device, dtype, name):
    z = gaussian_integers((5, 6), dtype)
    out = Placed(np.zeros(6, complex), device, "sliced")
    getattr(nk, name)(put(z, device), 0, out=out.array)
    assert_parts(out.read(), getattr(np, name)(z.astype(complex), 0))
    out.assert_guard_intact(name)
    x = put(z, device)
    getattr(nk, name)(x, 0, out=x[0])
    assert_parts(x[0], getattr(np, name)(z, 0))


def test_nothing_to_reduce(device, dtype):
    x = nk.zeros((2, 0), dtype=dtype, device=device)
    assert_parts(nk.sum(x, 1), np.zeros(2, dtype))
    assert_parts(nk.prod(x, 1), np.ones(2, dtype))
    assert_parts(nk.mean(x, 1), from_parts([np.nan] * 2, np.nan, dtype))
    assert nk.max(x, 0).shape == nk.prod(x, 0).shape == (0,)
    assert nk.cumprod(x, 1).shape == nk.cumsum(x, 0).shape == (2, 0)
    with pytest.raises(ValueError, match=r"max: .* hold no elements"):
        nk.max(x, 1)


def test_an_infinite_part_leaves_the_other_alone(device, dtype):
    z = from_parts([np.inf, 1, 2], [1, 2, 3], dtype)
    assert_parts(nk.sum(put(z, device)), from_parts(np.inf, 6, dtype))
    assert_parts(nk.cumsum(put(z, device)), np.cumsum(z))


@pytest.mark.parametrize("name", ["max", "min", "argmax", "argmin"])
def test_extremes_of_special_values(device, dtype, name):
    pairs = special_pairs(dtype)
    z = np.stack(np.broadcast_arrays(pairs[:, None], pairs), -1)
    with np.errstate(invalid="ignore"):
        assert_parts(getattr(nk, name)(put(z, device), -1), getattr(np, name)(z, -1))


@pytest.mark.parametrize("length", [1, 2, 7, 100])
def test_products_and_scans(device, dtype, length):
    z = np.random.default_rng(0).choice(np.array([1, -1, 1j, -1j, 1 + 1j], dtype), (3, length))
    x = put(z, device)
    assert_parts(nk.prod(x, 1), z.prod(1))
    assert_parts(nk.cumsum(x, 1), z.cumsum(1))
    assert_parts(nk.cumprod(x, 1, out=x), z.cumprod(1))


def test_a_sum_fuses_with_the_steps_before_it(device, dtype):
    a, b = (gaussian_integers((40, 500), dtype, seed) for seed in range(2))
    compiled = nk.compile(lambda a, b: (a * b + a).mean(axis=1), strict=True)
    arguments = put(a, device), put(b, device)
    compiled(*arguments)
    with nk.profile() as profile:
        result = compiled(*arguments)
    assert sum(row.calls for row in profile.rows) == 1
    assert_parts(result, (a * b + a).mean(axis=1), ulps=2)
