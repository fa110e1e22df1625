"""The operands that a rule is given, which keep their values for as long as it holds them."""

import operator
import weakref
from typing import Any

import numpy as np

from .. import _core as core
from .._core import Array, Device, functions, graphs
from .memory import Memory, compact_copy

_PLAIN_TYPES = frozenset({int, float, bool, str, type(None)})
_MOST_AXES = 8


class Memories:
    """The memory behind each array that a tape has met."""

    def __init__(self) -> None:
        self._table = functions.MemoryTable()
        self.get = self._table.get
        # By the place of each NumPy array that has been saved: its values then, and their copy.
        self._copies: dict[Any, tuple[Any, Array]] = {}

    def of(self, x: Array) -> Memory:
        memory: Memory | None = self.get(x)
        if memory is None:
            memory = Memory(x.device)
            self._table.set(x, memory)
        return memory

    def copy_of(self, ndarray: Any, device: Device) -> Array:
        """NumPy may change its array unseen. A loop that leaves it alone shares one copy."""
        if graphs.is_tracing():
            # A trace notices any change by itself.
            return core.asarray(ndarray, device=device)
        key = ndarray.ctypes.data, ndarray.shape, ndarray.strides, ndarray.dtype, device
        known = self._copies.get(key)
        if known is None or not np.array_equal(known[0], ndarray):
            values = np.array(ndarray, ndarray.dtype.newbyteorder("="))
            known = self._copies[key] = values, functions.alias(values).to_device(device)
        return known[1]


class Aliases:
    """Private arrays for the operands of one call.

    A rule keeps what its pullbacks refer to. Those aliases alone outlive it, and are then watched.
    """

    def __init__(self) -> None:
        # Each alias, with NumPy's array if it is for one.
        self._made: list[tuple[weakref.ref[Array], Any]] = []

    def __call__(self, value: Any) -> Any:
        kind = type(value)
        if kind in _PLAIN_TYPES:
            return value
        if kind is Array:
            return self._note(functions.alias(value), None)
        if kind is tuple or kind is list:
            return kind([self(item) for item in value])
        if kind is slice:
            ends = (value.start, value.stop, value.step)
            return slice(*[end if end is None else operator.index(end) for end in ends])
        if hasattr(kind, "__array__") and hasattr(kind, "__len__"):
            ndarray = np.asarray(value)
            if ndarray.dtype.kind in "iu" and ndarray.ndim < 2 and ndarray.size <= _MOST_AXES:
                # It may be an option, such as a stride, which no nk.Array can be.
                return ndarray.copy()
            alias = functions.alias(ndarray)
            if alias is None:
                alias = functions.alias(ndarray.astype(ndarray.dtype.newbyteorder("=")))
            return self._note(alias, ndarray)
        return value

    def _note(self, alias: Array, ndarray: Any) -> Array:
        self._made.append((weakref.ref(alias), ndarray))
        return alias

    def watch_survivors(self, memories: Memories, device: Device) -> list[Memory]:
        """Gives the memories that have just gained their first saved array."""
        gained = []
        for ref, ndarray in self._made:
            if (alias := ref()) is None:
                continue
            if ndarray is not None:
                functions.rebind(alias, memories.copy_of(ndarray, device))
            elif alias.size:
                memory = memories.of(alias)
                if memory.borrowers and memory.is_borrowed():
                    functions.rebind(alias, compact_copy(alias))
                    continue
                if not memory.saved:
                    gained.append(memory)
                memory.saved.append(ref)
        return gained
