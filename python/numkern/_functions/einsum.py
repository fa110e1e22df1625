"""einsum, which runs the plans that `numkern._einsum` makes."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from .. import _core as core
from .._core import Array, calls, indexing
from .._dispatch.define import function
from .._dispatch.operands import device_of, is_contiguous, scalar_if_0d, shape_of, store
from .._dispatch.registry import refuse
from .._dispatch.types import Casting, DType, Out, Result
from .._dispatch.values import numbers
from .._dtypes import kind_of
from .._einsum.kernels import Step, View
from .._einsum.plans import Plan, plan_for
from .._einsum.subscripts import split_arguments


def _seen(x: Any, view: View) -> Any:
    if view.axes is not None:
        x = core.permute_dims(x, view.axes)
    return x if view.shape is None else core.reshape(x, view.shape)


def _as_target(out: Any, view: View) -> Any:
    """`out` in the shape that the last kernel writes, or None if no view has that shape."""
    if view.axes is not None:
        out = out.transpose(view.axes)
    try:
        return out if view.shape is None else out.reshape(view.shape, copy=False)
    except ValueError:
        return None


def _launch(step: Step, slots: list[Any], dtype: np.dtype[Any], out: Out) -> Result:
    operands = [_seen(slots[view.slot], view) for view in step.operands]
    for view in step.operands:
        # Each array is read once, so a temporary can go back to the pool.
        slots[view.slot] = None
    if step.summed_axes is None:
        result = core.matmul(*operands, out=out)
    else:
        result = core.sum_of_products(operands, step.summed_axes, dtype, out=out)
    return result if step.shape is None or out is not None else core.reshape(result, step.shape)


def _run(plan: Plan, slots: list[Any], out: Out) -> Result:
    if not plan.steps:
        if out is not None:
            return store(out, np.zeros((), out.dtype)[()])
        return core.zeros(plan.shape, dtype=plan.dtype, device=device_of(*slots))
    for slot, diagonal in plan.diagonals:
        slots[slot] = indexing.affine_view(slots[slot], *diagonal)
    dtype = plan.working_dtype
    target = _as_target(out, plan.target) if out is not None and out.dtype == dtype else None
    for step in plan.steps:
        slots.append(_launch(step, slots, dtype, target if step is plan.steps[-1] else None))
    if target is not None:
        return out
    result = _seen(slots[-1], plan.result)
    result = result if dtype == plan.dtype else core.astype(result, plan.dtype)
    return result if out is None else core.astype(result, out.dtype, out=out)


def _hashable(optimize: Any) -> Any:
    """A path is a list of lists or tuples."""
    return tuple(map(_hashable, optimize)) if isinstance(optimize, list | tuple) else optimize


@function(np.einsum)
def einsum(
    *operands: Any,
    out: Out = None,
    dtype: DType = None,
    order: Literal["K", "A", "C", "F"] | None = "K",
    casting: Casting = "safe",
    optimize: Any = False,
) -> Result:
    """Sums of products, as subscripts such as 'ij,jk->ik' describe them.

    It chooses the order of the contractions whatever `optimize` is, unless that is a path.
    """
    subscripts, given = split_arguments(operands)
    if out is not None and not isinstance(out, Array | np.ndarray):
        raise TypeError(f"einsum: out must be an array, not {type(out).__name__}")
    *slots, _ = numbers("einsum", *given, out)
    wanted = None if dtype is None else np.dtype(dtype)
    if wanted is not None and (
        kind_of(wanted) not in "biufc" or wanted.char in "gG" or not wanted.isnative
    ):
        refuse(f"numpy.einsum with dtype={wanted}")
    layout = (order or "K").upper()
    if layout not in ("K", "A", "C", "F"):
        raise ValueError(f"einsum: order={order!r} is not one of 'K', 'A', 'C', 'F'")
    layouts = tuple([(x.shape, x.strides, x.dtype) for x in slots])
    out_dtype = None if out is None else out.dtype
    device = calls.live_device() or device_of(*slots)
    is_on_cpu = device is None or device.kind == "cpu"
    plan = plan_for(subscripts, layouts, out_dtype, wanted, casting, _hashable(optimize), is_on_cpu)

    if plan.view is not None:
        return scalar_if_0d(indexing.affine_view(slots[0], *plan.view, writable=True))
    if out is not None:
        if out.shape != plan.shape:
            raise ValueError(f"einsum: out has shape {out.shape}, not {plan.shape}")
        return _run(plan, slots, out)
    if layout == "A":
        layout = "F" if all(is_contiguous(x, "F") for x in slots) else "C"
    if layout != "K":
        shape = plan.shape if layout == "C" else plan.shape[::-1]
        out = core.empty(shape, dtype=plan.dtype, device=device_of(*slots))
        out = out if layout == "C" else out.T
    result = _run(plan, slots, out)
    # A sum gives a scalar already, and to make one takes a copy.
    return result if plan.shape or calls.role(result)[1] else result[()]


@function(np.einsum_path)
def einsum_path(
    *operands: Any, optimize: Any = "greedy", einsum_call: bool = False
) -> tuple[list[Any], str]:
    """NumPy's order of contractions for these shapes, which einsum() takes, and a report on it."""
    subscripts, given = split_arguments(operands)
    if einsum_call:
        refuse("numpy.einsum_path with einsum_call=True")
    outlines = [np.broadcast_to(False, shape_of(x)) for x in given]
    return np.einsum_path(subscripts, *outlines, optimize=optimize)
