"""NumPy's reductions and norms."""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .. import _core as nk
from .._core import blas
from .operands import arrays, as_array, device_of, promoted
from .registry import Function, implements, refuse


def _accumulator(a: Any, dtype: Any, out: Any) -> Any:
    """NumPy accumulates in a dtype that holds both the operand and `out`."""
    return promoted(a.dtype, out.dtype) if dtype is None and out is not None else dtype


def _masked(a: Any, where: Any, fill: Any) -> Any:
    if where is True:
        return a
    a, where = arrays(a, where)
    if where.dtype != np.bool:
        raise TypeError(f"where= must be an array of bool, not {where.dtype}")
    return nk.where(
        nk.broadcast_to(where, a.shape), a, as_array(fill, device_of(a, where), a.dtype)
    )


def _axes(a: Any, axis: Any) -> tuple[int, ...]:
    return tuple(range(a.ndim)) if axis is None else normalize_axis_tuple(axis, a.ndim)


def _arithmetic(reduce: Function, combine: Function, identity: int) -> Function:
    def reduction(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
    ) -> Any:
        dtype, a = _accumulator(a, dtype, out), _masked(a, where, identity)
        if initial is None:
            return reduce(a, axis, dtype=dtype, keepdims=keepdims, out=out)
        total = reduce(a, axis, dtype=dtype, keepdims=keepdims)
        return combine(total, as_array(initial, device_of(total), total.dtype), out=out)

    return reduction


def _extreme(reduce: Function, combine: Function) -> Function:
    def reduction(
        a: Any,
        axis: Any = None,
        out: Any = None,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
    ) -> Any:
        if initial is None:
            if where is not True:
                raise ValueError(f"numpy.{reduce.__name__}: where= needs initial=")
            return reduce(a, axis, keepdims=keepdims, out=out)
        start = as_array(initial, device_of(a, where, out), a.dtype)
        if a.size == 0:
            shape = nk.any(a, axis, keepdims=keepdims).shape
            return nk.copy(nk.broadcast_to(start, shape), out=out)
        return combine(reduce(_masked(a, where, start), axis, keepdims=keepdims), start, out=out)

    return reduction


def _logical(reduce: Function, identity: bool) -> Function:
    def reduction(
        a: Any, axis: Any = None, out: Any = None, keepdims: bool = False, *, where: Any = True
    ) -> Any:
        return reduce(_masked(a, where, identity), axis, keepdims=keepdims, out=out)

    return reduction


def _position(reduce: Function) -> Function:
    def reduction(a: Any, axis: Any = None, out: Any = None, *, keepdims: bool = False) -> Any:
        return reduce(a, axis, keepdims=keepdims, out=out)

    return reduction


def _spread(reduce: Function) -> Function:
    def reduction(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        ddof: Any = 0,
        keepdims: bool = False,
        *,
        correction: Any = None,
    ) -> Any:
        """As NumPy's function of this name. `correction` is another name for `ddof`."""
        if correction is not None and ddof != 0:
            raise ValueError(f"{reduce.__name__}: takes ddof or correction, but not both")
        options = {"correction": ddof if correction is None else correction, "keepdims": keepdims}
        if dtype is None:
            return reduce(a, axis, out=out, **options)
        if np.dtype(dtype).kind != "f":
            refuse(f"numpy.{reduce.__name__} with dtype={np.dtype(dtype)}")
        wide = as_array(a, None, promoted(a.dtype, np.dtype(dtype)))
        return nk.astype(reduce(wide, axis, **options), dtype, copy=False, out=out)

    return reduction


sum = implements(np.sum)(_arithmetic(nk.sum, nk.add, 0))
prod = implements(np.prod)(_arithmetic(nk.prod, nk.multiply, 1))
max = implements(np.max, np.amax)(_extreme(nk.max, nk.maximum))
min = implements(np.min, np.amin)(_extreme(nk.min, nk.minimum))
any = implements(np.any)(_logical(nk.any, False))
all = implements(np.all)(_logical(nk.all, True))
argmax = implements(np.argmax)(_position(nk.argmax))
argmin = implements(np.argmin)(_position(nk.argmin))
var = implements(np.var)(_spread(nk.var))
std = implements(np.std)(_spread(nk.std))


@implements(np.mean)
def mean(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False
) -> Any:
    dtype = _accumulator(a, dtype, out) if a.dtype.kind == "f" else dtype
    return nk.mean(a, axis, dtype=dtype, keepdims=keepdims, out=out)


@implements(np.nansum)
def nansum(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False
) -> Any:
    return sum(_masked(a, nk.equal(a, a), 0), axis, dtype, out, keepdims)


@implements(np.ptp)
def ptp(a: Any, axis: Any = None, out: Any = None, keepdims: bool = False) -> Any:
    return nk.subtract(max(a, axis, keepdims=keepdims), min(a, axis, keepdims=keepdims), out=out)


@implements(np.count_nonzero)
def count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return nk.sum(as_array(a, None, np.bool), axis, keepdims=keepdims)


@implements(np.cumulative_sum)
def cumulative_sum(
    x: Any,
    /,
    *,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    include_initial: bool = False,
) -> Any:
    dtype = _accumulator(x, dtype, out)
    return nk.cumulative_sum(x, axis, dtype=dtype, include_initial=include_initial, out=out)


@implements(np.cumsum)
def cumsum(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
    """The running sums along axis, or of the flattened array if axis is None."""
    return cumulative_sum(nk.reshape(a, -1) if axis is None else a, axis=axis, dtype=dtype, out=out)


def _logsumexp(a: Any, axis: Any, out: Any = None, keepdims: bool = False) -> Any:
    dtype = np.logaddexp.resolve_dtypes((a.dtype, a.dtype, None))[0]
    return nk.logsumexp(as_array(a, None, dtype), axis, keepdims=keepdims, out=out)


UFUNC_METHODS: dict[tuple[np.ufunc, str], Function] = {
    (np.add, "reduce"): sum,
    (np.add, "accumulate"): cumulative_sum,
    (np.multiply, "reduce"): prod,
    (np.maximum, "reduce"): max,
    (np.minimum, "reduce"): min,
    (np.logical_or, "reduce"): any,
    (np.logical_and, "reduce"): all,
    (np.logaddexp, "reduce"): _logsumexp,
}


def _inexact(x: Any) -> Any:
    return x if x.dtype.kind == "f" else nk.astype(x, np.float64)


def _float16_norm(x: Any, axis: Any, keepdims: bool, ord: Any) -> Any:
    """Computed in float32, since the powers leave float16's range long before the norm does."""
    x = nk.astype(x, np.float32)
    if ord is None or ord == 2:
        return nk.astype(vector_norm(x, axis=axis, keepdims=keepdims), np.float16)
    # High powers leave float32's range too, so they are taken in units of the dominant element.
    sizes = nk.abs(x)
    extreme, initial = (max, 0) if ord > 0 else (min, math.inf)
    unit = extreme(sizes, axis, keepdims=True, initial=initial)
    unit = nk.where(nk.logical_and(nk.isfinite(unit), nk.greater(unit, 0)), unit, 1)
    scaled = vector_norm(nk.divide(sizes, unit), axis=axis, keepdims=keepdims, ord=ord)
    return nk.astype(nk.multiply(scaled, nk.reshape(unit, scaled.shape)), np.float16)


@implements(np.linalg.vector_norm)
def vector_norm(x: Any, /, *, axis: Any = None, keepdims: bool = False, ord: Any = 2) -> Any:
    x = _inexact(x)
    if isinstance(ord, str):
        raise ValueError(f"numpy.linalg.norm: ord={ord!r} is not an order for vectors")
    if x.dtype == np.float16 and ord not in (0, 1, math.inf, -math.inf):
        return _float16_norm(x, axis, keepdims, ord)
    if ord is None or ord == 2:
        if axis is None and not keepdims:
            flat = nk.reshape(x, -1)
            return nk.sqrt(blas.dot(flat, flat))
        return nk.sqrt(nk.sum(nk.square(x), axis, keepdims=keepdims))
    if ord == 0:
        return nk.sum(nk.not_equal(x, 0), axis, dtype=x.dtype, keepdims=keepdims)
    sizes = nk.abs(x)
    if ord == math.inf:
        return max(sizes, axis, keepdims=keepdims, initial=0)
    if ord == -math.inf:
        return nk.min(sizes, axis, keepdims=keepdims)
    if ord == 1:
        return nk.sum(sizes, axis, keepdims=keepdims)
    return nk.pow(nk.sum(nk.pow(sizes, float(ord)), axis, keepdims=keepdims), 1 / float(ord))


@implements(np.linalg.norm)
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    axes = _axes(x, axis)
    if len(axes) == 1 or (axis is None and ord is None):
        return vector_norm(x, axis=axis, keepdims=keepdims, ord=ord)
    if len(axes) != 2:
        raise ValueError(f"numpy.linalg.norm: needs one or two axes, not {len(axes)}")
    if ord in (None, "fro", "f"):
        return vector_norm(x, axis=axis, keepdims=keepdims)
    if ord in (2, -2, "nuc"):
        refuse(f"numpy.linalg.norm of a matrix with ord={ord!r}, which needs singular values,")
    if ord not in (1, -1, math.inf, -math.inf):
        raise ValueError(f"numpy.linalg.norm: ord={ord!r} is not an order for matrices")
    sums = vector_norm(x, axis=axes[0 if abs(ord) == 1 else 1], keepdims=True, ord=1)
    return vector_norm(sums, axis=axes, keepdims=keepdims, ord=math.copysign(math.inf, ord))


@implements(np.linalg.matrix_norm)
def matrix_norm(x: Any, /, *, keepdims: bool = False, ord: Any = "fro") -> Any:
    return norm(x, ord, (-2, -1), keepdims)
