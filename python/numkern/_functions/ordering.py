"""NumPy's spellings of the sorts. They keep NaN last when descending, where ours put it first."""

from __future__ import annotations

from typing import Literal

import numpy as np

from .. import _core as core
from .._core import Array
from .._dispatch.define import implements, method
from .._dispatch.indices import held
from .._dispatch.operands import deliver, device_of
from .._dispatch.types import Operand, Out, Result
from .._dtypes import kind_of
from . import sorting


def _has_nans(x: Array) -> bool:
    return kind_of(x.dtype) in "fc"


def _mirrored(x: Array) -> Result:
    """Reverses the order of all values but NaN. Negation would overflow for the least integer."""
    return core.negative(x) if _has_nans(x) else core.bitwise_invert(x)


@implements(np.sort)
def sort(
    x: Operand,
    /,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool | None = False,
    out: Out = None,
) -> Result:
    x = held(x, device_of(out))
    if descending and _has_nans(x):
        return deliver(_mirrored(sorting.sort(_mirrored(x), axis, kind, order, stable=stable)), out)
    return sorting.sort(x, axis, kind, order, stable=stable, descending=descending, out=out)


@method()
@implements(np.argsort)
def argsort(
    x: Operand,
    /,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool | None = False,
    out: Out = None,
) -> Result:
    """The indices that sort x along axis. Ties keep their order, also when descending."""
    x = held(x, device_of(out))
    if descending and _has_nans(x):
        x, descending = _mirrored(x), False
    return sorting.argsort(x, axis, kind, order, stable=stable, descending=descending, out=out)


@implements(np.partition)
def partition(
    x: Operand,
    /,
    kth: Operand,
    axis: int | None = -1,
    kind: Literal["introselect"] | None = "introselect",
    order: None = None,
    descending: bool | None = False,
    *,
    out: Out = None,
) -> Result:
    kind = "introselect" if kind is None else kind
    if not descending:
        return sorting.partition(x, kth, axis, kind, order, out=out)
    x = _mirrored(held(x, device_of(kth, out)))
    return deliver(_mirrored(sorting.partition(x, kth, axis, kind, order)), out)


@method()
@implements(np.argpartition)
def argpartition(
    x: Operand,
    /,
    kth: Operand,
    axis: int | None = -1,
    kind: Literal["introselect"] | None = "introselect",
    order: None = None,
    descending: bool | None = False,
    *,
    out: Out = None,
) -> Result:
    """The indices that partition x along axis."""
    kind = "introselect" if kind is None else kind
    if descending:
        x = _mirrored(held(x, device_of(kth, out)))
    return sorting.argpartition(x, kth, axis, kind, order, out=out)


@implements(getattr(np, "top_k", None))
def top_k(
    x: Operand, k: int, /, *, axis: int | None = -1, mode: str = "largest", sorted: bool = True
) -> tuple[Result, Result]:
    if mode not in ("largest", "smallest"):
        raise ValueError(f"top_k: mode={mode!r} is not one of 'largest', 'smallest'")
    x = held(x)
    if axis is None:
        x, axis = core.reshape(x, -1), 0
    if mode == "smallest" or not _has_nans(x):
        return sorting.top_k(x, k, axis=axis, largest=mode == "largest")
    values, indices = sorting.top_k(_mirrored(x), k, axis=axis, largest=False)
    return _mirrored(values), indices
