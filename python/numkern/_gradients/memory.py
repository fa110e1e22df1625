"""What a tape knows of one allocation, and of the views of it."""

import math
import weakref
from typing import Any, NamedTuple

import numpy as np

from .. import _core as core
from .._core import Array, Device, functions


class Memory:
    """Gradients belong to memory and not to arrays, so views and writes need no rules."""

    __slots__ = (
        "borrowers",
        "device",
        "end",
        "first_step",
        "is_active",
        "is_target",
        "is_weak",
        "is_written",
        "saved",
        "start",
        "unit",
    )

    def __init__(self, device: Device) -> None:
        self.device = device
        # Whether some of it depends on what is being differentiated.
        self.is_active = False
        # Whether a later step has written to it.
        self.is_written = False
        # Whether anything has been written to it, even a constant.
        self.is_target = False
        # Whether it stands for a Python float, which takes the dtype beside it.
        self.is_weak = False
        # The place on the tape of the step that made it active; negative for an argument.
        self.first_step = -1
        # The arrays in it that rules have kept, and those through which other code can write to it.
        self.saved: list[weakref.ref[Array]] = []
        self.borrowers: list[Any] = []
        # The bytes that its views have reached, and the widest of their dtypes.
        self.start: Any = math.inf
        self.end: Any = -math.inf
        self.unit: np.dtype[Any] = np.dtype(np.bool)

    def view(self, x: Array) -> "View":
        position, start, end = functions.place_of(x)
        dtype = x.dtype
        if start < self.start:
            self.start = start
        if end > self.end:
            self.end = end
        if dtype.itemsize > self.unit.itemsize:
            self.unit = dtype
        return View(self, position, x.shape, x.strides, dtype)

    def is_borrowed(self) -> bool:
        self.borrowers = [ref for ref in self.borrowers if ref is None or ref() is not None]
        return bool(self.borrowers)

    def copy_saved(self) -> None:
        """Gives each saved array memory of its own, before this is written to.

        One is copied only once, so all the copies cost no more than the operations that read them.
        """
        copies: dict[Any, Array] = {}
        saved, self.saved = self.saved, []
        for ref in saved:
            if (x := ref()) is not None:
                key = functions.place_of(x), x.shape, x.strides, x.dtype
                if key not in copies:
                    copies[key] = compact_copy(x)
                functions.rebind(x, copies[key])


def compact_copy(x: Array) -> Array:
    """A copy that repeats its elements where x does."""
    if 0 not in x.strides:
        return core.copy(x)  # type: ignore[no-any-return]
    distinct = x[tuple(slice(None if stride else 1) for stride in x.strides)]
    return core.broadcast_to(core.copy(distinct), x.shape)  # type: ignore[no-any-return]


class View(NamedTuple):
    """An array without its values. The position and the strides are in bytes."""

    memory: Memory
    position: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: np.dtype[Any]

    def overlapping_axes(self) -> list[int]:
        """Those without which no two indices would name one element."""
        axes = sorted((abs(s), -n, axis) for axis, (n, s) in enumerate(self._axes()) if n > 1)
        reach, found = self.dtype.itemsize, []
        for stride, negated_extent, axis in axes:
            if stride < reach:
                found.append(axis)
            else:
                reach -= stride * (negated_extent + 1)
        return found

    def is_whole(self) -> bool:
        """Whether it names each element of its memory once."""
        size = math.prod(self.shape) * self.dtype.itemsize
        return size == self.memory.end - self.memory.start and not self.overlapping_axes()

    def memory_order(self) -> list[int]:
        """The axes, from the slowest to the fastest."""
        return sorted(range(len(self.shape)), key=lambda axis: -abs(self.strides[axis]))

    def reversed_axes(self) -> list[int]:
        return [axis for axis, (n, s) in enumerate(self._axes()) if n > 1 and s < 0]

    def _axes(self) -> "zip[tuple[int, int]]":
        return zip(self.shape, self.strides, strict=True)
