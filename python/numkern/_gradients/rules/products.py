"""The rules for matrix products and nk.blas."""

import math
from typing import Any

from numpy.lib.array_utils import normalize_axis_tuple

from ... import _core as core
from ..._dispatch.operands import shape_of
from .elementwise import reflected
from .registry import RULES, Function, Partials, conj, rewrite, rule


def _is_column_major(x: Any) -> bool:
    return type(x) is core.Array and x.ndim > 1 and abs(x.strides[-2]) < abs(x.strides[-1])


def _product(a: Any, b: Any, shape: tuple[int, ...], by_columns: bool, precision: Any) -> Any:
    """a @ b as the gradient of an operand with this shape, and in its memory order."""
    if len(shape) == 2 and max(a.ndim, b.ndim) > 2:
        # The sum over the batch becomes part of one product's own sum.
        a = core.reshape(a.mT, (-1, a.shape[-2])).mT
        b = core.reshape(b, (-1, b.shape[-1]))
    if a.shape[-1] == 1:
        return a * b
    if by_columns:
        return core.matmul(b.mT, a.mT, precision=precision).mT
    return core.matmul(a, b, precision=precision)


@rule("matmul", "Array.__matmul__")
def matmul(result: Any, a: Any, b: Any, *, precision: str = "full") -> Partials:
    a_shape, b_shape = shape_of(a), shape_of(b)
    a_order, b_order = _is_column_major(a), _is_column_major(b)

    def as_matrix(g: Any) -> Any:
        g = g[..., None] if len(b_shape) == 1 else g
        return g[..., None, :] if len(a_shape) == 1 else g

    def of_a(g: Any) -> Any:
        other = conj(core.asarray(b, device=g.device))
        other = other[None] if other.ndim == 1 else other.mT
        return _product(as_matrix(g), other, a_shape, a_order, precision)

    def of_b(g: Any) -> Any:
        other = conj(core.asarray(a, device=g.device))
        other = other[:, None] if other.ndim == 1 else other.mT
        found = _product(other, as_matrix(g), b_shape, b_order, precision)
        return found[..., 0] if len(b_shape) == 1 else found

    yield a, of_a
    yield b, of_b


RULES["Array.__rmatmul__"] = reflected(matmul)


@rewrite("blas.gemm")
def gemm(a: Any, b: Any, *, trans_a: bool = False, trans_b: bool = False, **options: Any) -> Any:
    a, b = (core.matrix_transpose(x) if flips else x for x, flips in ((a, trans_a), (b, trans_b)))
    return core.matmul(a, b, precision=options.get("precision", "full"))


@rewrite("blas.gemv")
def gemv(a: Any, x: Any, *, trans: bool = False, **options: Any) -> Any:
    return gemm(a, x, trans_a=trans, **options)


@rule("blas.dot")
def dot(result: Any, x: Any, y: Any) -> Partials:
    yield x, lambda g: g * conj(y)
    yield y, lambda g: g * conj(x)


@rule("blas.asum")
def asum(result: Any, x: Any) -> Partials:
    yield x, lambda g: g * core.sign(x)


@rule("blas.nrm2")
def nrm2(result: Any, x: Any) -> Partials:
    yield x, lambda g: g * (x / core.where(result == 0, math.inf, result))


@rule("conjugated_dot")
def conjugated_dot(result: Any, name: str, a: Any, b: Any) -> Partials:
    yield a, lambda g: conj(g)[..., None] * b
    yield b, lambda g: g[..., None] * a


@rule("sum_of_products")
def sum_of_products(result: Any, factors: Any, axis: Any, dtype: Any) -> Partials:
    rank = max(x.ndim for x in factors)
    shapes = [(1,) * (rank - x.ndim) + x.shape for x in factors]
    whole = [max(extents) for extents in zip(*shapes, strict=True)]
    summed = range(rank) if axis is None else normalize_axis_tuple(axis, rank)
    kept = [1 if i in summed else n for i, n in enumerate(whole)]

    def pullback(shape: tuple[int, ...], others: list[Any]) -> Function:
        def of_factor(g: Any) -> Any:
            terms = [*map(conj, others), core.reshape(g, kept)]
            # The largest decides the order in which memory is walked.
            terms.sort(key=lambda x: -x.size)
            terms[0] = core.broadcast_to(terms[0], whole)
            axes = [i for i, n in enumerate(shape) if n == 1]
            return core.reshape(core.sum_of_products(terms, axes, g.dtype), shape)

        return of_factor

    for i, x in enumerate(factors):
        yield x, pullback(shapes[i], [*factors[:i], *factors[i + 1 :]])
