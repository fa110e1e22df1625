"""Gradients at kinks, ties and zeros, and those of the special functions over their whole range."""

import numpy as np
import pytest
import scipy.special
import torch
from support.gradients import check_gradients
from support.torch_gradients import assert_as_in_torch

import numkern as nk

TIES = np.array([-1.0, 0, 0, 1, 2, 2])
OTHER_TIES = np.array([0.0, 0, 1, 1, 0, 2])
KINKS = {
    "abs": (np.abs, torch.abs),
    "relu": (nk.relu, torch.relu),
    "square": (lambda x: x**2, lambda x: x**2),
    "zeroth power": (lambda x: x**0, lambda x: x**0),
    "clip": (lambda x: np.clip(x, 0, 2), lambda x: x.clamp(0, 2)),
    "max": (np.max, torch.amax),
    "prod": (lambda x: x.reshape(3, 2).prod(1), lambda x: x.reshape(3, 2).prod(1)),
    "cumprod": (lambda x: x[::-1].cumprod(), lambda x: x.flip(0).cumprod(0)),
    "running max": (np.maximum.accumulate, lambda x: x.cummax(0).values),
    "sort": (np.sort, lambda x: x.sort(stable=True).values),
    "norm": (lambda x: np.linalg.norm(x * 0), lambda x: torch.linalg.norm(x * 0)),
    "3-norm": (lambda x: np.linalg.norm(x[1:3], 3), lambda x: torch.linalg.norm(x[1:3], 3)),
    "std": (lambda x: x[4:].std(), lambda x: x[4:].std(correction=0)),
    "complex abs": (lambda x: np.abs(x * 1j), lambda x: (x * 1j).abs()),
    "maximum": (np.maximum, torch.maximum),
    "minimum": (np.minimum, torch.minimum),
    "fmax": (np.fmax, torch.fmax),
    "copysign": (np.copysign, torch.copysign),
    "power": (lambda x, y: np.abs(x) ** (2 * y), lambda x, y: x.abs() ** (2 * y)),
}


@pytest.mark.parametrize("name", KINKS)
def test_kinks_and_ties_are_as_in_torch(name):
    is_binary = name in ("maximum", "minimum", "fmax", "copysign", "power")
    assert_as_in_torch(*KINKS[name], *(TIES, OTHER_TIES)[: 1 + is_binary])


WIDE = np.array([-41.3, -19.9, -7.5, -0.6, -1e-3, 1e-9, 0.1, 0.159, 0.16, 3.3, 19.9, 20.1, 300.7])
UNIT = np.linspace(0.01, 0.99, 7)


@pytest.mark.parametrize(
    ("ours", "slope", "x"),
    [
        (scipy.special.gammaln, scipy.special.digamma, WIDE),
        (np.i0, scipy.special.i1, WIDE),
        (
            np.sinc,
            lambda x: -np.pi * scipy.special.spherical_jn(1, np.pi * abs(x)) * np.sign(x),
            WIDE,
        ),
        (scipy.special.erfc, lambda x: -2 * np.exp(-x * x) / np.sqrt(np.pi), WIDE),
        (scipy.special.ndtr, lambda x: np.exp(-x * x / 2) / np.sqrt(2 * np.pi), WIDE),
        (scipy.special.logit, lambda x: 1 / (x - x * x), UNIT),
        (
            scipy.special.erfinv,
            lambda x: np.exp(scipy.special.erfinv(x) ** 2) * np.pi**0.5 / 2,
            UNIT,
        ),
    ],
)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_special_functions(ours, slope, x, dtype):
    x = x[np.abs(x) < 80 if dtype == "float32" else ...].astype(dtype)
    got = nk.grad(lambda x: ours(x).sum())(x)
    tolerance = 300 * np.finfo(dtype).eps
    np.testing.assert_allclose(got, slope(x.astype(float)), rtol=tolerance, atol=1e-37)


SMOOTH_AT_ZERO = {
    "log_expit": scipy.special.log_expit,
    "xlogy": lambda x: (scipy.special.xlogy(x, x + 2), scipy.special.xlog1py(0 * x, x * 0 - 1)),
    "sinc": np.sinc,
    "i0": np.i0,
    "logsumexp": lambda x: scipy.special.logsumexp(x.reshape(2, 2), axis=1, keepdims=True),
    "softmax": lambda x: (scipy.special.softmax(x), scipy.special.log_softmax(x, 0)),
    "where=": lambda x: np.divide(x, [0, 1, 2, 0], out=x * 2, where=[False, True, True, False]),
    "choice": lambda x: x[nk.random.default_rng(0).choice(4, 3, p=nk.softmax(x))],
    "interp": lambda x: np.interp(x, [-1, 0, 1], [1, 3, 5]),
    "even spacing": lambda x: np.gradient(np.array([1.0, 4, 2, 8]), x + np.arange(4)),
}


@pytest.mark.parametrize("name", SMOOTH_AT_ZERO)
def test_a_smooth_function_whose_formula_has_cases(name):
    check_gradients(SMOOTH_AT_ZERO[name], np.zeros(4), second=True)
