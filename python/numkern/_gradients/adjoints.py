"""The gradient with respect to one allocation, as the backward pass builds it up."""

import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .. import _core as core
from .._core import Array, indexing
from .._dispatch.values import counter
from .memory import Memory, View

# Overlapping windows are added one offset at a time. With more offsets, one scatter is quicker.
_MOST_OFFSETS_ADDED_IN_TURN = 32


class Sparse(NamedTuple):
    """A gradient that is mostly zeros, as a function that adds it to an array."""

    add_to: Callable[[Array], None]


class Adjoint:
    """It is a plain value while only whole views are used, and else an array that is written to.

    So most gradients pass from rule to rule with no copy, and one for a slice costs only its size.
    For complex numbers, the real and imaginary parts are the gradients of those parts.
    """

    __slots__ = ("_flat", "_layout", "_memory", "_value")

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        # Never written to, since it may be another's too. It has the shape of the view `_layout`.
        self._value: Any = None
        self._layout: Any = None
        # Or else a vector that is laid out as the memory is.
        self._flat: Any = None

    def add(self, view: View, gradient: Array | Sparse) -> None:
        if type(gradient) is Sparse:
            if not view.overlapping_axes():
                return gradient.add_to(self.writable(view))
            dense = core.zeros(view.shape, dtype=view.dtype, device=self._memory.device)
            gradient.add_to(dense)
            gradient = dense
        g = _fitted(gradient, view)
        if not self._can_be_value(view):
            self._add_in_place(view, g)
        elif self._value is None:
            self._value, self._layout = g, view
        else:
            self._value = core.add(self._value, _rearranged(g, view, self._layout))

    def read(self, view: View, clears: bool) -> Any:
        """The gradient at a view, which later steps leave alone. None stands for zeros."""
        if self._value is None and self._flat is None:
            return None
        if self._can_be_value(view):
            g = _rearranged(self._value, self._layout, view)
            if clears:
                self._value = None
            return g
        part = self.writable(view)
        if clears and view.is_whole():
            self._flat = None
            return part
        g = core.copy(part)
        if clears:
            part[...] = 0
        return g

    def writable(self, view: View) -> Any:
        """The gradient at a view, as a view."""
        flat, first = self._elements(view)
        steps = [[stride // view.dtype.itemsize] for stride in view.strides]
        return indexing.affine_view(flat, view.shape, steps, [first], writable=True)

    def _can_be_value(self, view: View) -> bool:
        is_alike = self._value is None or self._layout.dtype == view.dtype
        return self._flat is None and is_alike and (view == self._layout or view.is_whole())

    def _elements(self, view: View) -> tuple[Array, int]:
        """The vector in the view's dtype, and the place of the view's first element."""
        memory, size = self._memory, self._memory.unit.itemsize
        start = memory.start - memory.start % size
        if self._flat is None:
            count = -((start - memory.end) // size)
            value, self._value = self._value, None
            is_filled = value is not None and value.nbytes == count * size
            make = core.empty if is_filled else core.zeros
            self._flat = make(count, dtype=memory.unit, device=memory.device)
            if value is not None:
                self.writable(self._layout)[...] = value
        flat = self._flat if view.dtype == memory.unit else indexing.view_as(self._flat, view.dtype)
        return flat, (view.position - start) // view.dtype.itemsize

    def _add_in_place(self, view: View, g: Any) -> None:
        overlapping = view.overlapping_axes()
        if repeated := [axis for axis in overlapping if view.strides[axis] == 0]:
            g = core.sum(g, repeated, keepdims=True)
            return self.add(view._replace(shape=g.shape), g)
        if not overlapping:
            part = self.writable(view)
            core.add(part, g, out=part)
            return
        extents = [view.shape[axis] for axis in overlapping]
        if math.prod(extents) > _MOST_OFFSETS_ADDED_IN_TURN:
            return self._scatter(view, g)
        windows = self.writable(view)
        key: list[Any] = [slice(None)] * g.ndim
        for index in itertools.product(*map(range, extents)):
            for axis, i in zip(overlapping, index, strict=True):
                key[axis] = i
            core.add(windows[*key], g[*key], out=windows[*key])

    def _scatter(self, view: View, g: Any) -> None:
        flat, places = self._elements(view)
        for axis, (extent, stride) in enumerate(zip(view.shape, view.strides, strict=True)):
            steps = core.arange(extent, dtype=counter(flat.size), device=flat.device)
            column = core.reshape(steps, (extent, *[1] * (g.ndim - 1 - axis)))
            places = core.add(places, column * (stride // view.dtype.itemsize))
        indexing.combine_at(flat, places, g, "add")


def _fitted(g: Any, view: View) -> Any:
    """Undoes the broadcasting, the promotion and the move that an operand has been through."""
    if g.dtype.kind == "c" and view.dtype.kind != "c":
        g = core.real_part(g)
    if g.shape != view.shape:
        padded = (1,) * (g.ndim - len(view.shape)) + view.shape
        axes = [axis for axis in range(-g.ndim, 0) if padded[axis] == 1 != g.shape[axis]]
        if axes:
            g = core.sum(g, axes, keepdims=True)
        if g.ndim > len(view.shape):
            g = core.reshape(g, g.shape[g.ndim - len(view.shape) :])
    if g.dtype != view.dtype:
        g = core.astype(g, view.dtype)
    if g.device != view.memory.device:
        g = g.to_device(view.memory.device)
    return g if g.shape == view.shape else core.broadcast_to(g, view.shape)


def _rearranged(g: Any, source: View, target: View) -> Any:
    """From the shape of one whole view to that of another."""
    if source.shape == target.shape and source.strides == target.strides:
        return g
    order = target.memory_order()
    g = core.permute_dims(core.flip(g, source.reversed_axes()), source.memory_order())
    g = core.reshape(g, [target.shape[axis] for axis in order])
    return core.flip(core.permute_dims(g, np.argsort(order).tolist()), target.reversed_axes())
