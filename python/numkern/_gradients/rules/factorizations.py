"""The rules for factorisations. core/kinds/factorization.h says what each one's results are."""

import math
from typing import Any

from ... import _core as core
from ..._core.linalg import factorize
from ..._dispatch.values import check, computed_limits
from ..._functions.factorizations import adjoint, identity_like
from .. import exits
from .registry import Partials, conj, is_complex, rewrite, rule


def _solve(a: Any, b: Any) -> Any:
    return factorize("solve", a, b)[0]


def _solve_right(b: Any, a: Any) -> Any:
    """b @ inv(adjoint(a))"""
    return adjoint(_solve(a, adjoint(b)))


def _real(x: Any) -> Any:
    return core.real_part(x) if is_complex(x) else x


def _or_zeros(g: Any, like: Any) -> Any:
    return core.zeros_like(like) if g is None else g


def _diagonal_part(x: Any) -> Any:
    return core.triu(core.tril(x))


def _as_diagonal(row: Any, like: Any) -> Any:
    return _diagonal_part(core.broadcast_to(row, like.shape))


def _on_triangle(g: Any, upper: bool) -> Any:
    """For a Hermitian matrix of which only one triangle is read."""
    both = g + adjoint(g)
    strict = core.triu(both, k=1) if upper else core.tril(both, k=-1)
    return strict + _diagonal_part(_real(g))


def _over_gaps(x: Any, values: Any, of_values: Any, *of_vectors: Any) -> Any:
    """x[i, j] / (values[j] - values[i]), and 0 on the diagonal.

    Where two values are equal within rounding, their vectors have no derivative. That gives NaN,
    unless the gradients show that neither vector is used, and that the two values are used alike.
    """
    gaps, sizes = values - values.mT, core.abs(values)
    is_tie = core.abs(gaps) <= (sizes + sizes.mT) * (4 * float(computed_limits(values).eps))
    is_used = core.any(core.concat(of_vectors, -2) != 0, -2, keepdims=True)
    matters = is_used | is_used.mT
    if of_values is not None:
        matters = matters | (of_values != of_values.mT)
    is_skipped = (identity_like(gaps) != 0) | (is_tie & ~matters)
    quotients = x / core.where(is_skipped, 1, core.where(is_tie, math.nan, gaps))
    return core.where(is_skipped, 0, quotients)


def _leading(g: Any, count: int, name: str) -> Any:
    """The gradient at the columns that the matrix determines. The others only complete a basis."""
    if g.shape[-1] > count:
        check(
            g[..., count:] == 0,
            f"grad: only the first {count} vectors from {name} have a derivative; use just those",
        )
    return g[..., :count]


def _of_solve(result: Any, a: Any, b: Any, **options: Any) -> Partials:
    [x] = result

    def pullback(g: Any) -> Any:
        of_b = _solve(adjoint(a), g[0])
        return -(of_b @ adjoint(x)) if needs_a else None, of_b

    needs_a = exits.is_differentiated(a)
    yield (a, b), pullback


def _of_inv(result: Any, a: Any, b: None, **options: Any) -> Partials:
    [inverse] = result
    yield a, lambda g: -(adjoint(inverse) @ g[0] @ adjoint(inverse))


def _small_cofactors(a: Any) -> Any:
    """Up to 3x3 they are short polynomials, which hold for any matrix and to any order."""
    n = a.shape[-1]
    if n == 1:
        return core.ones_like(a)

    def shifted(down: int, across: int) -> Any:
        return core.roll(a, (-down, -across), (-2, -1))

    if n == 2:
        opposite = shifted(1, 1)
        return core.where(identity_like(a) != 0, opposite, -opposite)
    return shifted(1, 1) * shifted(2, 2) - shifted(1, 2) * shifted(2, 1)


def _sizes(magnitudes: Any, axis: int) -> Any:
    """The largest along the axis. A line of zeros counts as the smallest of the other lines."""
    sizes = core.max(magnitudes, axis, keepdims=True)
    least = core.min(core.where(sizes == 0, math.inf, sizes), (-2, -1), keepdims=True)
    return core.where(sizes == 0, core.where(core.isinf(least), 1, least), sizes)


def _cofactors(a: Any, determinant: Any) -> Any:
    """The determinant times the inverse's transpose.

    A singular matrix takes those of one that a rounding error sets apart. That error is on the
    scale of its own row and column, since theirs may be far below the matrix's.
    """
    is_singular = determinant == 0
    magnitudes = exits.as_constant(core.abs(a))
    rows = _sizes(magnitudes, -1)
    nudges = rows * _sizes(magnitudes / rows, -2) * (4 * float(computed_limits(a).eps))
    near = a + core.where(is_singular & (identity_like(a) != 0), nudges, 0)
    found = factorize("det", near)[0] * factorize("inv", near, quiet=True)[0].mT
    found = core.where(core.any(a != 0, (-2, -1), keepdims=True), found, 0)
    if exits.is_differentiated(a):
        # A second derivative would be mostly rounding error there. The root of 0 makes it NaN.
        root = core.sqrt(core.where(is_singular, core.abs(determinant), 1))
        found = found + core.where(is_singular, root, 0)
    return found


def _of_det(result: Any, a: Any, b: None, **options: Any) -> Partials:
    [determinant] = result
    is_small = a.shape[-1] <= 3
    yield a, lambda g: g[0] * conj(_small_cofactors(a) if is_small else _cofactors(a, determinant))


def _of_slogdet(result: Any, a: Any, b: None, **options: Any) -> Partials:
    sign = result[0]

    def pullback(g: Any) -> Any:
        weight = g[1]
        if is_complex(a) and g[0] is not None:
            turn = core.imag_part(g[0] * conj(sign))
            weight = core.from_parts(_or_zeros(weight, turn), turn)
        return None if weight is None else weight * adjoint(factorize("inv", a, quiet=True)[0])

    yield a, pullback


def _of_cholesky(result: Any, a: Any, b: None, *, upper: bool = False, **options: Any) -> Partials:
    [factor] = result

    def pullback(g: Any) -> Any:
        lower, g = (adjoint(factor), adjoint(g[0])) if upper else (factor, g[0])
        inner = core.tril(adjoint(lower) @ g)
        inner = inner - _diagonal_part(inner) / 2
        found = _solve_right(_solve(adjoint(lower), inner), adjoint(lower))
        return _on_triangle(found, upper)

    yield a, pullback


def _of_eigh(result: Any, a: Any, b: None, *, upper: bool = False, **options: Any) -> Partials:
    values, vectors = result

    def pullback(g: Any) -> Any:
        if g[1] is None:
            return _on_triangle((vectors * g[0]) @ adjoint(vectors), upper)
        inner = adjoint(vectors) @ g[1]
        inner = _over_gaps((inner - adjoint(inner)) / 2, values, g[0], g[1])
        if g[0] is not None:
            inner = inner + _as_diagonal(g[0], inner)
        return _on_triangle(vectors @ inner @ adjoint(vectors), upper)

    yield a, pullback


def _of_eig(result: Any, a: Any, b: None, **options: Any) -> Partials:
    values, vectors = result

    def pullback(g: Any) -> Any:
        inner = _as_diagonal(_or_zeros(g[0], values), vectors)
        if g[1] is not None:
            # The vectors keep a length of 1, so the part of their gradient along them is lost.
            along = adjoint(vectors) @ g[1]
            across = along - adjoint(vectors) @ (vectors @ _diagonal_part(_real(along)))
            inner = inner + _over_gaps(across, conj(values), g[0], g[1])
        return _solve(adjoint(vectors), inner @ adjoint(vectors))

    yield a, pullback


def _of_svd(result: Any, a: Any, b: None, **options: Any) -> Partials:
    s, whole_u, whole_vh = result
    k = s.shape[-1]

    def pullback(g: Any) -> Any:
        u, vh = whole_u[..., :k], whole_vh[..., :k, :]
        if g[1] is None and g[2] is None:
            return (u * g[0]) @ vh
        of_u = _leading(_or_zeros(g[1], u), k, "svd")
        of_v = _leading(adjoint(_or_zeros(g[2], vh)), k, "svd")
        left, right = adjoint(u) @ of_u, vh @ of_v
        left_turn, right_turn = left - adjoint(left), right - adjoint(right)
        inner = _over_gaps(left_turn * s + s.mT * right_turn, s * s, g[0], of_u, of_v)
        if g[0] is not None:
            inner = inner + _as_diagonal(g[0], inner)
        if is_complex(u):
            inner = inner + _diagonal_part(left_turn) / (2 * s)
        found = u @ inner @ vh
        # What lies outside the span of the vectors.
        if u.shape[-2] > k:
            found = found + ((of_u - u @ left) / s) @ vh
        if vh.shape[-1] > k:
            found = found + (u / s) @ adjoint(of_v - adjoint(vh) @ right)
        return found

    yield a, pullback


def _through_qr(q: Any, r: Any, of_q: Any, of_r: Any) -> Any:
    """Where r is square."""
    inner = core.tril(r @ adjoint(of_r) - adjoint(of_q) @ q)
    hermitian = inner + adjoint(inner) - _diagonal_part(_real(inner))
    return _solve_right(of_q + q @ hermitian, r)


def _of_qr(result: Any, a: Any, b: None, **options: Any) -> Partials:
    packed, _, whole_q = result
    rows, columns = a.shape[-2:]
    k = min(rows, columns)
    wide = a if columns > k else None

    def pullback(g: Any) -> Any:
        if g[1] is not None:
            exits.refuse("comes from qr in the mode 'raw'")
        q, r = whole_q[..., :k], core.triu(packed[..., :k, :])
        of_q, of_r = _leading(_or_zeros(g[2], q), k, "qr"), _or_zeros(g[0], r)
        check(core.tril(of_r, k=-1) == 0, "grad: the reflectors of qr's mode 'raw' have no rule")
        of_r = of_r[..., :k, :]
        if wide is None:
            return _through_qr(q, r, of_q, of_r)
        of_rest = of_r[..., k:]
        of_q = of_q + wide[..., k:] @ adjoint(of_rest)
        return core.concat([_through_qr(q, r[..., :k], of_q, of_r[..., :k]), q @ of_rest], -1)

    yield a, pullback


_RULES = {
    "solve": _of_solve,
    "inv": _of_inv,
    "det": _of_det,
    "slogdet": _of_slogdet,
    "cholesky": _of_cholesky,
    "eigh": _of_eigh,
    "eig": _of_eig,
    "svd": _of_svd,
    "qr": _of_qr,
}


@rewrite("linalg.factorize")
def with_vectors(method: str, a: Any, b: Any = None, *, vectors: str = "none", **how: Any) -> Any:
    """The derivative of the values needs the vectors."""
    if vectors != "none" or method not in ("eigh", "eig", "svd", "qr"):
        return NotImplemented
    return factorize(method, a, vectors="reduced", **how)[: 2 if method == "qr" else 1]


@rule("linalg.factorize")
def factorization(result: Any, method: str, a: Any, b: Any = None, **options: Any) -> Partials:
    return _RULES[method](result, a, b, **options)  # type: ignore[operator, no-any-return]
