"""Row-major positions: `x.flat`, and the functions that turn them into indices and back."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from .. import _core as core
from .._core import Array, calls
from .._dispatch.define import function, settable_attribute
from .._dispatch.indices import bounded, cycled, held, held_index, integers
from .._dispatch.operands import device_of, is_contiguous
from .._dispatch.types import Operand, Operands, Result, Shape
from .._dtypes import kind_of

# Past this share of an array, copying it all is quicker than working out each element's indices.
_SHARE_WORTH_A_COPY = 1 / 8


def _indices_at(positions: Any, shape: Sequence[int]) -> tuple[Any, ...]:
    """A negative position, or one out of range, makes the first index so."""
    indices = []
    for extent in shape[:0:-1]:
        quotient = positions // extent
        indices.append(positions - quotient * extent)
        positions = quotient
    return (positions, *indices[::-1])


def _extents(name: str, shape: Any, order: str) -> list[int]:
    """With the slowest axis first."""
    extents = [operator.index(n) for n in (shape if np.ndim(shape) else [shape])]
    if order not in ("C", "F"):
        raise ValueError(f"{name}: order={order!r} is not one of 'C', 'F'")
    if min(extents, default=0) < 0 or math.prod(extents) >= 2**63:
        raise ValueError(f"{name}: no array can have shape {tuple(extents)}")
    return extents if order == "C" else extents[::-1]


@function(np.ravel_multi_index)
def ravel_multi_index(
    multi_index: Operands,
    /,
    dims: Shape,
    mode: Literal["raise", "wrap", "clip"] | Sequence[Literal["raise", "wrap", "clip"]] = "raise",
    order: Literal["C", "F"] = "C",
) -> Result:
    """The flat positions in an array of shape dims, from the indices for each of its axes."""
    name = "ravel_multi_index"
    extents = _extents(name, dims, order)
    modes: Any = mode if isinstance(mode, list | tuple) else [mode] * len(extents)
    if not len(multi_index) == len(modes) == len(extents) > 0:
        raise ValueError(
            f"{name}: needs indices and a mode for each of {len(extents)} axes, not "
            f"{len(multi_index)} and {len(modes)}"
        )
    device = device_of(*multi_index)
    axes = [(integers(name, x, device), how) for x, how in zip(multi_index, modes, strict=True)]
    if 0 in extents and all(x.size for x, _ in axes):
        raise ValueError(f"{name}: an array with an axis of length 0 has no positions")
    total = None
    for (indices, how), extent in zip(axes if order == "C" else axes[::-1], extents, strict=True):
        inside = bounded(name, indices, extent, how)
        if total is None:
            # With one axis this is the result, which must not be the caller's own array.
            total = core.astype(inside, np.int64, copy=len(axes) == 1 and inside is indices)
        else:
            total = total * extent + inside
    return total


@function(np.unravel_index)
def unravel_index(
    indices: Operand, /, shape: Shape, order: Literal["C", "F"] = "C"
) -> tuple[Result, ...]:
    """The indices for each axis of an array of this shape, from flat positions in it."""
    name = "unravel_index"
    extents = _extents(name, shape, order)
    positions = bounded(name, integers(name, indices, None), math.prod(extents), "raise")
    if not extents:
        if positions.ndim:
            raise ValueError(f"{name}: shape () takes one position, not shape {positions.shape}")
        return ()
    result = _indices_at(core.astype(positions, np.int64, copy=False), extents)
    result = tuple(x if x.ndim else x[()] for x in result)
    return result if order == "C" else result[::-1]


def _is_a_vector(x: Array) -> bool:
    """Whether flattening it gives a view."""
    return x.ndim < 2 or is_contiguous(x, "C")


def write_flat(x: Array, positions: Array, values: Operand) -> None:
    """x.flat[positions] = values, which broadcast."""
    if _is_a_vector(x):
        core.reshape(x, -1)[positions] = values
    else:
        x[_indices_at(integers("flat", positions, x.device), x.shape)] = values


class FlatIterator:
    """The elements of an array in row-major order, to iterate over, read or assign."""

    def __init__(self, base: Array) -> None:
        self.base = base
        self.index = 0

    @property
    def coords(self) -> tuple[int, ...]:
        return _indices_at(self.index, self.base.shape)[: self.base.ndim]

    def copy(self) -> Result:
        return self.base.flatten()

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> FlatIterator:
        return self

    def __next__(self) -> Result:
        if self.index >= self.base.size:
            raise StopIteration
        element = self.base[self.coords]
        self.index += 1
        return element

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self.base.ravel(), dtype, copy=copy or None)

    def _resolved(self, key: Any) -> int | slice | Array:
        if type(key) is tuple:
            if len(key) > 1:
                raise IndexError(f"flat: has one axis, so {len(key)} indices are too many")
            key = key[0] if key else ...
        if key is ... or isinstance(key, slice):
            return slice(None) if key is ... else key
        if isinstance(key, int | np.integer) and type(key) is not bool:
            if not -len(self) <= key < len(self):
                raise IndexError(f"flat: index {key} is out of range for {len(self)} elements")
            return int(key) % len(self)
        if key is None or kind_of((key := held_index(key, self.base.device)).dtype) in "fc":
            raise IndexError("flat: needs integers, a slice or a mask")
        return key  # type: ignore[no-any-return]

    def _positions(self, key: slice | Array) -> Array:
        if isinstance(key, slice):
            return core.arange(*key.indices(len(self)), device=self.base.device)
        if key.dtype != np.bool:
            return key
        if key.shape != (len(self),):
            raise IndexError(f"flat: a mask must have shape {(len(self),)}, not {key.shape}")
        return key.nonzero()[0]

    def __getitem__(self, key: Any) -> Result:
        x, chosen = held(self.base), self._resolved(key)
        if isinstance(chosen, int):
            return self.base[_indices_at(chosen, x.shape)[: x.ndim]]
        count = len(range(len(self))[chosen]) if isinstance(chosen, slice) else chosen.size
        if _is_a_vector(x) or count > _SHARE_WORTH_A_COPY * x.size:
            result = core.reshape(x, -1)[chosen]
            result = core.copy(result) if isinstance(chosen, slice) else result
        else:
            result = x[_indices_at(integers("flat", self._positions(chosen), x.device), x.shape)]
        return calls.as_callers(result, (self.base, key))

    def __setitem__(self, key: Any, value: Operand) -> None:
        x, chosen = held(self.base), self._resolved(key)
        values = held(value, x.device, x.dtype)
        if isinstance(chosen, int):
            x[_indices_at(chosen, x.shape)[: x.ndim]] = values
        elif values.size == 0:
            return
        elif isinstance(chosen, slice) and _is_a_vector(x):
            view = core.reshape(x, -1)[chosen]
            view[...] = cycled(values, view.size)
        elif isinstance(chosen, slice) and range(x.size)[chosen] == range(x.size):
            x[...] = core.reshape(cycled(values, x.size), x.shape)
        elif type(chosen) is Array and chosen.dtype == np.bool and values.size == 1:
            if chosen.shape != (x.size,):
                raise IndexError(f"flat: a mask must have shape {(x.size,)}, not {chosen.shape}")
            x[core.reshape(chosen, x.shape)] = core.reshape(values, ())
        else:
            positions = core.reshape(self._positions(chosen), -1)
            write_flat(x, positions, cycled(values, positions.size))

    def __eq__(self, other: object) -> Result:
        return self.base.ravel() == other

    def __ne__(self, other: object) -> Result:
        return self.base.ravel() != other

    def __lt__(self, other: Operand) -> Result:
        return self.base.ravel() < other

    def __le__(self, other: Operand) -> Result:
        return self.base.ravel() <= other

    def __gt__(self, other: Operand) -> Result:
        return self.base.ravel() > other

    def __ge__(self, other: Operand) -> Result:
        return self.base.ravel() >= other


def _assign_flat(self: Array, values: Operand) -> None:
    FlatIterator(self)[...] = values


@settable_attribute(_assign_flat)
def flat(self: Array) -> Any:
    """The elements in row-major order, to iterate over, index or assign. Values repeat to fit."""
    return FlatIterator(self)
