"""Matrices to factorise, and comparisons by norm."""

import numpy as np
import pytest

from .compare import assert_form
from .layouts import fetch

INEXACT = ("float32", "float64", "complex64", "complex128")
ALLOWS_HOST = pytest.mark.filterwarnings("ignore::numkern.FallbackWarning")


def general(shape, dtype, seed=0):
    parts = np.random.default_rng(seed).normal(size=(2, *shape))
    return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)


def adjoint(x):
    return x.conj().mT


def widened(x):
    x = fetch(x)
    return x.astype(np.promote_types(x.dtype, np.float64))


def regular(shape, dtype, seed=0):
    """Of condition 4, and with no large diagonal to spare them from pivoting."""
    q = np.linalg.qr(widened(general(shape, dtype, seed))).Q
    return (q * np.linspace(0.5, 2, shape[-1])).astype(dtype)


def definite(shape, dtype, seed=0):
    x = widened(regular(shape, dtype, seed))
    return (x @ adjoint(x)).astype(dtype)


def assert_near(got, expected, dtype=None, ulps=100, what="result"):
    """To within `ulps` of the largest element. Without `dtype`, it must have the expected one."""
    __tracebackhide__ = True
    got, expected = fetch(got), np.asarray(expected)
    assert_form(got, expected.shape, got.dtype if dtype else expected.dtype, what)
    unit = np.finfo(dtype or got.dtype).eps * np.abs(widened(expected)).max(initial=0)
    error = np.abs(widened(got) - expected).max(initial=0)
    assert error <= ulps * unit, f"{what}: an error of {error:.3g}, past {ulps} times {unit:.3g}"


def assert_orthonormal(columns, dtype, what):
    __tracebackhide__ = True
    products = adjoint(widened(columns)) @ widened(columns)
    identity = np.broadcast_to(np.eye(products.shape[-1]), products.shape)
    assert_near(products, identity, dtype, what=what)
