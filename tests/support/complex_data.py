"""Complex operands, and a comparison that looks at both parts."""

import numpy as np

from .compare import assert_close, assert_form, assert_same
from .layouts import fetch

COMPLEX_DTYPES = ("complex64", "complex128")


def from_parts(real, imaginary, dtype):
    """Unlike `real + 1j * imaginary`, it keeps a NaN or an infinity to its own part."""
    z = np.empty(np.broadcast_shapes(np.shape(real), np.shape(imaginary)), dtype)
    z.real, z.imag = real, imaginary
    return z


def gaussian_integers(shape, dtype="complex64", seed=0):
    """Small whole parts, so that sums and products are exact and ties are many."""
    rng = np.random.default_rng(seed)
    return from_parts(rng.integers(-3, 4, shape), rng.integers(-3, 4, shape), dtype)


def special_pairs(dtype):
    """Each combination of parts that order treats apart, shuffled, and each twice."""
    parts = np.array([np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 1, -2])
    pairs = from_parts(parts[:, None], parts, dtype).ravel()
    return np.random.default_rng(0).permutation(np.tile(pairs, 2))


def assert_parts(got, expected, ulps=0, what="result"):
    """The same shape and dtype, and each part within `ulps` of the largest finite magnitude."""
    got, expected = fetch(got), np.asarray(expected)
    assert_form(got, expected.shape, expected.dtype, what)
    if expected.dtype.kind not in "fc":
        return assert_same(got, expected, what)
    sizes = np.abs(expected)
    allowed = ulps * np.finfo(expected.dtype).eps * sizes.max(initial=0, where=np.isfinite(sizes))
    assert_close(got.real, expected.real, atol=allowed, what=f"{what}.real")
    assert_close(got.imag, expected.imag, atol=allowed, what=f"{what}.imag")
