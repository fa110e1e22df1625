"""The functions of nk.linalg that are composed of factorisations and products."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from .. import _core as core
from .._compile import host
from .._core import Array
from .._dispatch.define import function
from .._dispatch.operands import array, arrays, as_array, deliver, is_scalar, scalar_if_0d
from .._dispatch.types import Operand, Operands, Out, Result
from .._dispatch.values import computed_limits, finish, is_narrowed, numbers
from . import products, shapes
from .factorizations import (
    adjoint,
    device_for,
    identity_like,
    inv,
    matrices,
    qr,
    run,
    solve,
    svd,
)
from .linalg import matrix_norm

_PINV_TOLERANCE = 1e-15


def _widened(x: Array) -> Array:
    """For tolerances that assume double precision. On wgpu the host factorises in that anyway."""
    if device_for(x).kind == "wgpu":
        return x
    return as_array(x, None, np.promote_types(x.dtype, np.float64))  # type: ignore[no-any-return]


def _for_each_matrix(tolerance: Any, s: Array) -> Any:
    """A number, or an array of the batch's shape, made to broadcast against singular values."""
    return tolerance if is_scalar(tolerance) else array(tolerance, device_for(s))[..., None]


def _exceeds(s: Array, relative_tolerance: Any) -> Any:
    return core.greater(s, core.multiply(s[..., :1], _for_each_matrix(relative_tolerance, s)))


def _default_tolerance(x: Array) -> float:
    steps: float = max(x.shape[-2:])
    if is_narrowed(x):
        # The host factorises in float64, so only the entries' rounding counts, however many rows.
        steps = min(steps, 4 * math.sqrt(min(x.shape[-2:])))
    return steps * float(computed_limits(x).eps)


@function(np.linalg.pinv)
def pinv(
    x: Operand,
    /,
    rcond: Operand | None = None,
    hermitian: bool = False,
    *,
    rtol: Operand | None = _PINV_TOLERANCE,
    out: Out = None,
) -> Result:
    """The pseudo-inverse, without singular values up to rtol (or rcond) times the largest.

    For rtol=None, that is the longer side times the dtype's epsilon.
    """
    if rcond is not None and rtol is not _PINV_TOLERANCE:
        raise ValueError("linalg.pinv: give rcond or rtol, not both")
    [x] = matrices("pinv", x)
    if rtol is _PINV_TOLERANCE and is_narrowed(x):
        rtol = None
    tolerance = rcond if rcond is not None else _default_tolerance(x) if rtol is None else rtol
    u, s, vh = svd(x if rtol is None else _widened(x), False, hermitian=hermitian)
    inverses = core.where(_exceeds(s, tolerance), core.reciprocal(s), 0)
    result = core.matmul(core.multiply(adjoint(vh), inverses[..., None, :]), adjoint(u))
    return finish(result, x.dtype, out)


@function(np.linalg.matrix_rank)
def matrix_rank(
    x: Operand,
    /,
    tol: Operand | None = None,
    hermitian: bool = False,
    *,
    rtol: Operand | None = None,
    out: Out = None,
) -> Result:
    """How many singular values exceed tol, or rtol times the largest.

    By default, rtol is the longer side times the dtype's epsilon.
    """
    if tol is not None and rtol is not None:
        raise ValueError("linalg.matrix_rank: give tol or rtol, not both")
    [x] = numbers("linalg.matrix_rank", x)
    if x.ndim < 2:
        return core.sum(core.any(core.not_equal(x, 0)), out=out)
    [x] = matrices("matrix_rank", x)
    s = svd(x, compute_uv=False, hermitian=hermitian)
    if tol is not None:
        return core.sum(core.greater(s, _for_each_matrix(tol, s)), -1, out=out)
    return core.sum(_exceeds(s, _default_tolerance(x) if rtol is None else rtol), -1, out=out)


def _warn_of_doubtful_rank(s: Array, least: float, most: float) -> None:
    """Between those fractions of the largest, a singular value may be float32's noise, or real."""
    if core.any(_exceeds(s, least) & ~_exceeds(s, most)):
        host.warn(
            np.exceptions.RankWarning(
                "linalg.lstsq: float32 leaves this matrix's rank in doubt; centre and scale its "
                "columns, give rcond, or use the cpu"
            )
        )


@function(np.linalg.lstsq)
def lstsq(a: Operand, b: Operand, /, rcond: float | None = None) -> Result:
    """(x, residuals, rank, singular values), where x is the shortest that minimises |a @ x - b|.

    The shape of the residuals depends on the rank, so a tall `a` makes it wait for the device.
    """
    a, b = matrices("lstsq", a, b)
    if a.ndim != 2 or b.ndim not in (1, 2) or b.shape[0] != a.shape[0]:
        raise LinAlgError(
            f"linalg.lstsq: needs a matrix, and a vector or a matrix of as many rows, not shapes "
            f"{a.shape} and {b.shape}"
        )
    m, n = a.shape
    is_single = is_narrowed(a)
    epsilon = float(np.finfo(np.float32 if is_single else np.float64).eps)
    if rcond is None:
        tolerance = _default_tolerance(a) if is_single else epsilon * max(m, n)
    else:
        # For a value outside (0, 1), LAPACK takes its own epsilon.
        tolerance = rcond if 0 < rcond < 1 else epsilon / 2
    left, right = _widened(a), _widened(b[:, None] if b.ndim == 1 else b)
    if m > n:
        # The triangle of [a b] holds a square problem with the same solution, and the residuals.
        r = qr(core.concat([left, right], 1), "r")
        left, right, misfit = r[:n, :n], r[:n, n:], r[n:, n:]
    u, s, vh = svd(left, False)
    is_kept = _exceeds(s, tolerance)
    weights = core.where(
        is_kept[:, None], core.divide(core.matmul(adjoint(u), right), s[:, None]), 0
    )
    x = finish(core.matmul(adjoint(vh), weights), a.dtype, None)
    rank = core.sum(is_kept, dtype=np.int32)
    if is_single and rcond is None and m > n:
        _warn_of_doubtful_rank(s, m * float(np.finfo(np.float64).eps), 32 * tolerance)
    real = np.finfo(a.dtype).dtype
    if m > n and core.equal(rank, n):
        residuals = finish(core.sum(core.square(core.abs(misfit)), 0), real, None)
    else:
        residuals = core.astype(s[:0], real)
    return x[:, 0] if b.ndim == 1 else x, residuals, rank, finish(s, real, None)


@function(np.linalg.cond)
def cond(x: Operand, /, p: float | str | None = None, *, out: Out = None) -> Result:
    """The condition number of each matrix in the norm p, by default 2; infinite if singular."""
    uses_inverse = p not in (None, 2, -2)
    [x] = matrices("cond", x, square=uses_inverse)
    if 0 in x.shape[-2:]:
        raise LinAlgError(f"linalg.cond: is not defined for empty matrices, of shape {x.shape}")
    if uses_inverse:
        inverse = run("inv", x, quiet=True)[0]
        is_regular = core.all(core.isfinite(inverse), (-2, -1))
        order: Any = p
        # The singular values of what is not finite would be an error.
        inverse = core.where(is_regular[..., None, None], inverse, 0)
        ratio = core.multiply(matrix_norm(x, ord=order), matrix_norm(inverse, ord=order))
        ratio = core.where(is_regular, ratio, math.nan)
    else:
        s = svd(x, compute_uv=False)
        ratio = (
            core.divide(s[..., -1], s[..., 0]) if p == -2 else core.divide(s[..., 0], s[..., -1])
        )
    is_singular = core.greater(core.isnan(ratio), core.any(core.isnan(x), (-2, -1)))
    return deliver(scalar_if_0d(core.where(is_singular, math.inf, ratio)), out)


@function(np.linalg.matrix_power)
def matrix_power(x: Operand, /, n: int, *, out: Out = None) -> Result:
    """Each square matrix to an integer power, which may be negative."""
    [x] = numbers("linalg.matrix_power", x)
    if x.ndim < 2 or x.shape[-2] != x.shape[-1]:
        raise LinAlgError(f"linalg.matrix_power: needs square matrices, not shape {x.shape}")
    try:
        n = operator.index(n)
    except TypeError:
        raise TypeError(
            f"linalg.matrix_power: the exponent must be an integer, not {n!r}"
        ) from None
    if n == 0:
        return deliver(identity_like(x), out)
    square = inv(x) if n < 0 else x
    result = None
    for place, bit in enumerate(reversed(f"{abs(n):b}")):
        square = core.matmul(square, square) if place else square
        if bit == "1":
            result = square if result is None else core.matmul(result, square)
    return core.copy(x, out=out) if n == 1 else deliver(result, out)


@function(np.linalg.tensorsolve)
def tensorsolve(
    a: Operand, b: Operand, /, axes: Sequence[int] | None = None, *, out: Out = None
) -> Result:
    """The x with tensordot(a, x, x.ndim) = b, after `axes` of a are moved to its end."""
    a, b = arrays(a, b)
    if axes is not None:
        a = shapes.moveaxis(a, tuple(axes), range(-len(axes), 0))
    shape = a.shape[b.ndim :]
    order = math.prod(shape)
    if a.size != order * order:
        raise LinAlgError(
            f"linalg.tensorsolve: the first {b.ndim} axes of a, of shape {a.shape}, must hold as "
            "many elements as the others"
        )
    x = solve(core.reshape(a, (order, order)), core.reshape(b, b.size))
    return deliver(core.reshape(x, shape), out)


@function(np.linalg.tensorinv)
def tensorinv(a: Operand, /, ind: int = 2, *, out: Out = None) -> Result:
    """The inverse of `a` as a matrix whose rows are its first `ind` axes."""
    a = array(a)
    if ind <= 0:
        raise ValueError(f"linalg.tensorinv: ind={ind} must be positive")
    rows, columns = a.shape[:ind], a.shape[ind:]
    inverse = inv(core.reshape(a, (math.prod(columns), math.prod(rows))))
    return deliver(core.reshape(inverse, columns + rows), out)


def _cheapest_cuts(sides: list[int]) -> dict[tuple[int, int], int]:
    """For each stretch of a chain of matrices with these sides, where its last product is."""
    count = len(sides) - 1
    costs = {(i, i + 1): 0 for i in range(count)}
    cuts = {}
    for length in range(2, count + 1):
        for i in range(count - length + 1):
            j = i + length
            costs[i, j], cuts[i, j] = min(
                (costs[i, k] + costs[k, j] + sides[i] * sides[k] * sides[j], k)
                for k in range(i + 1, j)
            )
    return cuts


@function(np.linalg.multi_dot)
def multi_dot(arrays: Operands, /, *, out: Out = None) -> Result:
    """The product of a chain of matrices, in the cheapest order. Its ends may be vectors."""
    chain = numbers("linalg.multi_dot", *arrays)
    if len(chain) < 2:
        raise ValueError(f"linalg.multi_dot: needs at least two arrays, not {len(chain)}")
    if len(chain) == 2:
        return products.dot(chain[0], chain[1], out)
    first, *middle, last = chain
    if any(x.ndim != 2 for x in middle) or not {first.ndim, last.ndim} <= {1, 2}:
        raise LinAlgError(
            "linalg.multi_dot: needs matrices, or vectors at the ends, not shapes "
            + ", ".join(str(x.shape) for x in chain)
        )
    rows, columns = math.prod(first.shape[:-1]), math.prod(last.shape[1:])
    cuts = _cheapest_cuts([rows, *(x.shape[0] for x in chain[1:]), columns])

    def product(i: int, j: int, out: Out = None) -> Any:
        if j == i + 1:
            return chain[i]
        return core.matmul(product(i, cuts[i, j]), product(cuts[i, j], j), out=out)

    return product(0, len(chain), out)
