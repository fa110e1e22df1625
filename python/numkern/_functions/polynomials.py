"""Polynomials as vectors of coefficients, with the highest power first."""

from __future__ import annotations

import operator
from typing import Any, Literal

import numpy as np

from .. import _core as core
from .._compile import host
from .._core import Array, indexing
from .._dispatch.define import function
from .._dispatch.indices import held
from .._dispatch.operands import deliver, device_of
from .._dispatch.registry import refuse
from .._dispatch.types import Operand, Out, Result
from .._dispatch.values import computed_limits, numbers
from .._dtypes import kind_of
from .assigning import fill_diagonal
from .convolutions import convolve
from .editing import nonzero_span
from .shapes import with_rank

# polydiv drops the leading terms of a remainder that are no larger, as NumPy's does.
_NEGLIGIBLE = 1e-8


def _coefficients(name: str, *operands: Operand) -> list[Array]:
    if any(isinstance(x, np.poly1d) for x in operands):
        refuse(f"numpy.{name} of a poly1d")
    return [with_rank(held(x), 1) for x in numbers(name, *operands)]


def _vectors(name: str, *operands: Operand) -> list[Array]:
    vectors = _coefficients(name, *operands)
    for x in vectors:
        if x.ndim != 1:
            raise ValueError(f"{name}: needs a vector of coefficients, not shape {x.shape}")
    return vectors


def _as_inexact(x: Array) -> Array:
    return x if kind_of(x.dtype) in "fc" else held(x, None, np.float64)


def _order(name: str, m: Any) -> int:
    if (order := int(m)) < 0:
        raise ValueError(f"{name}: the order must not be negative, but is {m}")
    return order


def _aligned(name: str, a1: Operand, a2: Operand) -> list[Array]:
    """With leading zeros for the shorter."""
    parts = _coefficients(name, a1, a2)
    length = max(map(len, parts))
    return [x if len(x) == length else core.pad(x, {0: (length - len(x), 0)}) for x in parts]


@function(np.polyadd)
def polyadd(a1: Operand, a2: Operand, /, *, out: Out = None) -> Result:
    """The sum of two polynomials."""
    return core.add(*_aligned("polyadd", a1, a2), out=out)


@function(np.polysub)
def polysub(a1: Operand, a2: Operand, /, *, out: Out = None) -> Result:
    """The first polynomial less the second."""
    return core.subtract(*_aligned("polysub", a1, a2), out=out)


@function(np.polymul)
def polymul(a1: Operand, a2: Operand, /) -> Result:
    """The product of two polynomials, without their leading zeros."""

    def trimmed(p: Array) -> Array:
        start, stop = nonzero_span(p, 0)
        return p[start:] if stop else core.zeros(1, dtype=p.dtype, device=p.device)

    first, second = _vectors("polymul", a1, a2)
    return convolve(trimmed(first), trimmed(second))


@function(np.polydiv)
def polydiv(u: Operand, v: Operand, /) -> tuple[Result, Result]:
    """The quotient and the remainder of two polynomials."""
    dividend, divisor = map(_as_inexact, _vectors("polydiv", u, v))
    if not (dividend.size and divisor.size):
        raise IndexError("polydiv: each polynomial needs at least one coefficient")
    rest = core.astype(dividend, np.result_type(dividend.dtype, divisor.dtype))
    steps = rest.size - divisor.size + 1
    quotient = core.zeros(max(steps, 1), dtype=rest.dtype, device=rest.device)
    reciprocal = 1 / divisor[0]
    for i in range(steps):
        term = core.multiply(rest[i : i + 1], reciprocal, out=quotient[i : i + 1])
        part = rest[i : i + divisor.size]
        part -= term * divisor
    start, stop = nonzero_span(~(core.abs(rest) <= _NEGLIGIBLE), 0)
    return quotient, rest[start if stop else -1 :]


@function(np.polyder)
def polyder(p: Operand, /, m: int = 1, *, out: Out = None) -> Result:
    """The m-th derivative of a polynomial."""
    (result,) = _coefficients("polyder", p)
    for _ in range(_order("polyder", m)):
        result = result[:-1] * core.arange(len(result) - 1, 0, -1, device=result.device)
    return deliver(result, out)


@function(np.polyint)
def polyint(p: Operand, /, m: int = 1, k: Operand | None = None, *, out: Out = None) -> Result:
    """The m-th integral of a polynomial, with the constants k: one for all, or one for each."""
    order = _order("polyint", m)
    result, constants = _vectors("polyint", p, 0.0 if k is None else k)
    if constants.size == 1:
        constants = core.broadcast_to(constants, order)
    if constants.size < order:
        raise ValueError(f"polyint: k has {constants.size} constants, too few for m={order}")
    for i in range(order):
        powers = core.arange(result.size, 0, -1, device=result.device)
        result = core.concat([result / powers, constants[i : i + 1]])
    return deliver(result, out)


@function(np.poly)
def poly(seq_of_zeros: Operand, /) -> Result:
    """The monic polynomial that has these roots, or the characteristic one of a square matrix."""
    (zeros,) = _coefficients("poly", seq_of_zeros)
    if zeros.ndim == 2 and zeros.shape[0] == zeros.shape[1] > 0:
        zeros = held(np.linalg.eigvals(zeros))
    elif zeros.ndim != 1:
        raise ValueError(f"poly: needs a vector or a square matrix, not shape {zeros.shape}")
    if zeros.size == 0:
        return 1.0
    zeros = held(zeros, None, np.mintypecode(zeros.dtype.char))
    result = core.zeros(zeros.size + 1, dtype=zeros.dtype, device=zeros.device)
    result[0] = 1
    for i, zero in enumerate(zeros):
        lower = result[1 : i + 2]
        lower -= zero * result[: i + 1]
    # Roots that come in conjugate pairs make the coefficients real.
    if zeros.dtype.kind == "c" and core.all(np.sort(zeros) == np.sort(np.conjugate(zeros))):
        return core.copy(np.real(result))
    return result


@function(np.roots)
def roots(p: Operand, /) -> Result:
    """The roots of a polynomial, as the eigenvalues of its companion matrix."""
    (whole,) = _vectors("roots", p)
    start, stop = nonzero_span(whole, 0)
    degree = stop - start - 1
    if degree < 1:
        return core.zeros(whole.size - stop if stop else 0, device=whole.device)
    terms = _as_inexact(whole[start:stop])
    companion = core.zeros((degree, degree), dtype=terms.dtype, device=whole.device)
    companion[0] = -terms[1:] / terms[0]
    fill_diagonal(companion[1:], 1)
    return core.pad(np.linalg.eigvals(companion), (0, whole.size - stop))


@function(np.vander)
def vander(
    x: Operand, /, N: int | None = None, increasing: bool = False, *, out: Out = None
) -> Result:
    """The matrix whose columns are the first N powers of a vector, by default the highest first."""
    (points,) = map(held, numbers("vander", x))
    if points.ndim != 1:
        raise ValueError(f"vander: needs a vector, not shape {points.shape}")
    count = points.size if N is None else operator.index(N)
    dtype = np.promote_types(points.dtype, int)
    result = core.empty((points.size, count), dtype=dtype, device=points.device)
    if count:
        factors = core.broadcast_to(points[:, None], (points.size, count - 1))
        powers = result if increasing else result[:, ::-1]
        indexing.accumulate(
            "vander", factors, "multiply", axis=1, dtype=dtype, include_initial=True, out=powers
        )
    return deliver(result, out)


def _samples(x: Operand, y: Operand, w: Operand | None) -> list[Any]:
    device = device_of(x, y, w)
    points, values = (_as_inexact(held(part, device)) for part in (x, y))
    weights = None if w is None else _as_inexact(held(w, device))
    if points.ndim != 1 or not points.size or values.ndim > 2 or values.shape[:1] != points.shape:
        raise TypeError(
            f"polyfit: needs a vector x that is not empty, and a y with a value or a row for each "
            f"point, not shapes {points.shape} and {values.shape}"
        )
    if weights is not None and weights.shape != points.shape:
        raise TypeError(f"polyfit: w must have shape {points.shape}, not {weights.shape}")
    return [points, values, weights]


@function(np.polyfit)
def polyfit(
    x: Operand,
    y: Operand,
    /,
    deg: int,
    rcond: float | None = None,
    full: bool = False,
    w: Operand | None = None,
    cov: bool | Literal["unscaled"] = False,
) -> Result:
    """The polynomial of degree deg that is nearest to the points, by least squares."""
    count = _order("polyfit", deg) + 1
    points, values, weights = _samples(x, y, w)
    per_row = (slice(None), *[None] * (values.ndim - 1))
    cutoff: Any = points.size * computed_limits(points).eps if rcond is None else rcond
    design = vander(points, count)
    if weights is not None:
        design *= weights[:, None]
        values = core.multiply(values, weights[per_row], out=core.empty_like(values))
    # Columns of equal length make the problem better conditioned.
    lengths = core.sqrt(core.sum_of_products([design, design], 0, design.dtype))
    design /= lengths
    solution, residuals, rank, singular_values = np.linalg.lstsq(design, values, cutoff)
    coefficients = solution / lengths[per_row]
    if full:
        return coefficients, residuals, rank, singular_values, cutoff
    if rank != count:
        text = f"polyfit: the points fix only {int(rank)} of {count} coefficients; lower deg"
        host.warn(np.exceptions.RankWarning(text))
    if not cov:
        return coefficients
    covariance = np.linalg.inv(design.T @ design) / (lengths[:, None] * lengths)
    covariance = covariance if values.ndim == 1 else covariance[..., None]
    if cov == "unscaled":
        return coefficients, covariance
    if points.size <= count:
        raise ValueError(f"polyfit: cov=True needs more than {count} points, not {points.size}")
    return coefficients, covariance * (residuals / (points.size - count))
