"""The members of nk.Array that no function has the parameters of."""

from __future__ import annotations

import operator
from typing import Any, Literal

import numpy as np

from .. import _core as core
from .._core import Array, calls
from .._dispatch import protocols
from .._dispatch.define import attribute, method, settable_attribute
from .._dispatch.operands import (
    check_cast,
    is_contiguous,
    shape_of,
)
from .._dispatch.registry import require
from .._dispatch.types import (
    Axes,
    Casting,
    DType,
    Operand,
    Operands,
    Order,
    Out,
    Place,
    Result,
    Shape,
)
from .._gradients.exits import as_constant
from . import assigning, creation, elementwise, moments, ordering, selecting, shapes


@attribute
def itemsize(self: Array) -> int:
    """The bytes in one element."""
    return self.dtype.itemsize


@attribute
def __array_priority__(self: Array) -> float:
    """As NumPy's. Dask reads it to choose among the types of its chunks."""
    return 0.0


# The bindings' own methods of these two names stay, as the fast paths.
@method(primitive=Array.reshape)
def reshape(
    self: Array, /, *shape: Shape, order: Literal["C", "F"] = "C", copy: bool | None = None
) -> Result:
    """The same elements in a new shape: a view where one exists, else a copy."""
    extents: Any = shape[0] if len(shape) == 1 else shape
    return shapes.reshape(self, extents, order, copy=copy)


@method(primitive=Array.copy)
def copy(self: Array, /, order: Order = "K", *, out: Out = None) -> Result:
    """A copy, in the array's memory order ('K'), row-major ('C') or column-major ('F')."""
    return creation.copy(self, order, out=out)


@method(primitive=core.astype)
def astype(
    self: Array,
    /,
    dtype: DType,
    order: Order = "K",
    casting: Casting = "unsafe",
    subok: bool = True,
    copy: bool = True,
    *,
    device: Place = None,
    out: Out = None,
) -> Result:
    """The array cast to dtype. A float cast to an integer truncates and saturates; NaN gives 0."""
    require("astype", "order", order, "K", "C", "F")
    check_cast("astype", self.dtype, np.dtype(dtype), casting)
    if order != "K" and not is_contiguous(self, order):
        self, copy = core.copy(self, order=order), False
    if device is not None:
        return creation.astype(self, dtype, copy=copy, device=device, out=out)
    return core.astype(self, np.dtype(dtype), copy=copy, out=out)


@method()
def flatten(self: Array, /, order: Literal["C", "F"] = "C") -> Result:
    """A copy of the elements, as one dimension."""
    return shapes.reshape(self, -1, order, copy=True)


@method()
def fill(self: Array, /, value: Operand) -> None:
    """Sets every element to a scalar."""
    if shape_of(value):
        raise ValueError("fill: needs a scalar; assign an array with x[...] = value")
    self[...] = value


@method(primitive=Array.item)
def item(self: Array, /, *index: int | tuple[int, ...]) -> Any:
    """As a Python number: the only element, that at a row-major position, or that at an index."""
    given: Any = index[0] if len(index) == 1 and isinstance(index[0], tuple) else index
    places = tuple(map(operator.index, given))
    if len(places) == 1:
        return core.reshape(self, -1)[places].item()
    if places and len(places) != self.ndim:
        raise ValueError(f"item: got {len(places)} indices for shape {self.shape}")
    return self[places].item()


@method()
def tolist(self: Array, /) -> Any:
    """The elements as nested lists of Python numbers: a download from a GPU."""
    return self.numpy().tolist()


def _are_out_and_mode(choices: Any, more: tuple[Any, ...]) -> bool:
    """Unlike NumPy's method, ours also takes these by position, after a whole list of choices."""
    if len(more) > 1:
        return len(more) == 2 and isinstance(more[1], str)
    if not isinstance(more[0], Array | np.ndarray):
        return more[0] is None
    return isinstance(choices, list | tuple) or np.ndim(choices) > more[0].ndim


@method()
def choose(
    self: Array,
    /,
    choices: Operand | Operands,
    *more: Any,
    out: Out = None,
    mode: Literal["raise", "wrap", "clip"] = "raise",
) -> Result:
    """At each place, the element of the choice that this array names: of a list, or of several."""
    if more and not calls.role(self)[0] and _are_out_and_mode(choices, more):
        out, mode, *_ = *more, mode
        more = ()
    listed: Any = [choices, *more] if more else choices
    return selecting.choose(self, listed, out, mode)


@method()
def compress(
    self: Array, /, condition: Operand, axis: int | None = None, out: Out = None
) -> Result:
    """The slices along axis for which a vector, which may be shorter, is true."""
    return selecting.compress(condition, self, axis, out)


@method()
def put(
    self: Array,
    /,
    indices: Operand,
    values: Operand,
    mode: Literal["raise", "wrap", "clip"] = "raise",
) -> None:
    """Writes values, which repeat if they are too few, at row-major positions."""
    assigning.put(self, indices, values, mode)


@method()
def sort(
    self: Array,
    /,
    axis: int = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool | None = False,
) -> None:
    """Sorts in place along axis."""
    axis = operator.index(axis)
    ordering.sort(self, axis, kind, order, stable=stable, descending=descending, out=self)


@method()
def partition(
    self: Array,
    /,
    kth: Operand,
    axis: int = -1,
    kind: Literal["introselect"] | None = "introselect",
    order: None = None,
    descending: bool | None = False,
) -> None:
    """Partitions in place along axis."""
    ordering.partition(self, kth, operator.index(axis), kind, order, descending, out=self)


# Released with another default for `correction` than the functions have.
@method(primitive=core.var)
def var(
    self: Array,
    /,
    axis: Axes = None,
    dtype: DType = None,
    out: Out = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Operand = True,
    mean: Operand | None = None,
    correction: float | None = None,
) -> Result:
    """The variance along axis, over the count less ddof, which is also called correction."""
    return moments.var(
        self, axis, dtype, out, ddof, keepdims, where=where, mean=mean, correction=correction or 0
    )


@method(primitive=core.std)
def std(
    self: Array,
    /,
    axis: Axes = None,
    dtype: DType = None,
    out: Out = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Operand = True,
    mean: Operand | None = None,
    correction: float | None = None,
) -> Result:
    """The square root of var()."""
    return moments.std(
        self, axis, dtype, out, ddof, keepdims, where=where, mean=mean, correction=correction or 0
    )


@method()
def __divmod__(self: Array, other: Operand, /) -> tuple[Result, Result]:
    return np.divmod(self, other)


@method()
def __rdivmod__(self: Array, other: Operand, /) -> tuple[Result, Result]:
    return np.divmod(other, self)


@method()
def __round__(self: Array, /, ndigits: int | None = None) -> Any:
    if self.ndim:
        raise TypeError(f"round: needs a 0-d array, not shape {self.shape}; use np.round")
    return round(as_constant(self).item()) if ndigits is None else np.round(self, ndigits)


@method()
def __trunc__(self: Array, /) -> int:
    return int(self)


@method()
def __hash__(self: Array, /) -> int:
    """A stand-in for one of NumPy's scalars can be a key, as that can."""
    if calls.role(self) != (True, True):
        raise TypeError("unhashable type: 'numkern.Array'")
    return hash(self.item())


method()(protocols.__array_ufunc__)
method()(protocols.__array_function__)


def _assign_real(self: Array, values: Operand) -> None:
    elementwise.real(self)[...] = values


def _assign_imag(self: Array, values: Operand) -> None:
    if self.dtype.kind != "c":
        raise TypeError(
            f"an array of {self.dtype} has no imaginary part to set; cast it to complex"
        )
    elementwise.imag(self)[...] = values


@settable_attribute(_assign_real)
def real(self: Array) -> Result:
    """The real part, as a view."""
    return elementwise.real(self)


@settable_attribute(_assign_imag)
def imag(self: Array) -> Result:
    """The imaginary part, as a view."""
    return elementwise.imag(self)


@method()
def conj(self: Array, /, out: Out = None) -> Result:
    """The complex conjugate, which of a real array is the array itself."""
    return self if self.dtype.kind != "c" and out is None else core.conj(self, out=out)


@method()
def conjugate(self: Array, /, out: Out = None) -> Result:
    """The same as conj()."""
    return conj(self, out)
