"""The operands of functions that index, write in place or sort."""

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .. import _core as core
from .._core import Array, calls, graphs, indexing
from .._dtypes import kind_of
from .._gradients.exits import is_differentiated
from .operands import device_of, is_contiguous, is_scalar, is_stray
from .registry import refuse
from .values import counter, is_at_hand

Mode: TypeAlias = Literal["raise", "wrap", "clip"]

_INDEX_DTYPES = (np.dtype(np.int64), np.dtype(np.int32))
_MANY_INDICES = 2**12


def held(x: Any, device: core.Device | None = None, dtype: Any = None) -> Array:
    """Any operand as a true nk.Array, so that its subscripts and all its results are ours.

    A scalar or a list goes to `device`. What no nk.Array can hold, such as text, is left to NumPy.
    """
    if is_stray(x, device):
        return core.asarray(x, dtype=dtype, device=device)
    if type(x) is Array:
        return core.asarray(x, dtype=dtype)
    live_device = calls.live_device()
    try:
        if isinstance(x, list | tuple | range):
            return core.asarray(x, dtype=dtype, device=device or live_device)
        if is_scalar(x):
            if dtype is None and type(x) is int and not -(2**63) <= x < 2**63:
                return core.asarray(np.asarray(x), device=device or live_device)
            return core.full((), x, dtype=dtype, device=device or live_device)
        # The queue must not see what NumPy later writes to it.
        source = x if live_device is None else core.copy(x)
        return core.asarray(source, dtype=dtype, device=live_device)
    except TypeError as error:
        refuse(f"an operand that is not a number or an array of them ({error})")


def all_held(*operands: Any) -> list[Array]:
    device = device_of(*operands)
    return [held(x, device) for x in operands]


def held_index(x: Any, device: core.Device | None) -> Array:
    """NumPy's arrays may index an array on a GPU."""
    if isinstance(x, np.ndarray) and device is not None and device.kind != "cpu":
        return core.asarray(x, device=device)
    return held(x, device, np.int64 if isinstance(x, list | tuple) and not x else None)


def integers(name: str, x: Any, device: core.Device | None) -> Array:
    """Indices or counts, in a dtype that kernels index by. A bool counts as 0 or 1."""
    indices = held_index(x, device)
    if indices.dtype in _INDEX_DTYPES:
        return indices
    if kind_of(indices.dtype) in "fc":
        if not hasattr(x, "dtype"):
            refuse(f"numpy.{name} with floats for integers")
        raise TypeError(f"{name}: needs integers, not {indices.dtype}; cast them with astype(int)")
    if indices.dtype == np.uint64:
        # A wrapping cast would turn the largest values into valid negative indices.
        return held(core.minimum(indices, 2**63 - 1), None, np.int64)
    return held(indices, None, np.promote_types(indices.dtype, np.int32))


def _lie_within(indices: Array, extent: int) -> bool:
    """Whether many int64 indices at hand are all in [0, extent). A look is quicker than a map."""
    if indices.size < _MANY_INDICES or indices.dtype != np.int64 or not is_at_hand(indices):
        return False
    # Seen as unsigned, a negative one is the largest.
    return int(core.max(indexing.view_as(indices, np.uint64))) < extent


def bounded(name: str, indices: Array, extent: int, mode: Mode) -> Any:
    """Indices brought into [0, extent). With "raise", one outside is a ValueError.

    The result may be `indices` itself.
    """
    if mode not in ("raise", "wrap", "clip"):
        if isinstance(mode, int) or mode is None:
            refuse(f"numpy.{name} with mode={mode!r}")
        raise ValueError(f"{name}: mode={mode!r} is not one of 'raise', 'wrap', 'clip'")
    if mode != "raise" and _lie_within(indices, extent):
        return indices
    indices = held(indices, None, np.promote_types(indices.dtype, counter(extent)))
    if mode == "raise":
        return indexing.checked(indices, extent)
    if mode == "wrap":
        return core.remainder(indices, max(extent, 1))
    return core.clip(indices, 0, max(extent - 1, 0))


def _is_aligned(x: np.ndarray[Any, Any]) -> bool:
    """To the size of an element. For a complex one, NumPy asks only for that of a part."""
    if x.dtype.kind != "c" or x.size == 0:
        return x.flags.aligned
    steps = [step for n, step in zip(x.shape, x.strides, strict=True) if n > 1]
    return not any(place % x.itemsize for place in (x.ctypes.data, *steps))


def target(name: str, x: Any) -> Array:
    """An operand that is written to, as an nk.Array of the same memory."""
    if type(x) is Array:
        return core.asarray(x)
    if not isinstance(x, np.ndarray):
        raise TypeError(f"{name}: writes to an array, not to a {type(x).__name__}")
    is_plain = type(x) in (np.ndarray, np.memmap) and x.dtype.isnative and _is_aligned(x)
    if not is_plain or calls.live_device() is not None:
        refuse(f"numpy.{name} into this {type(x).__name__}")
    return held(x)


def is_on_host(x: Array) -> bool:
    """Whether its values can be read without a GPU or a trace in the way, in a live call too.

    Nor may a gradient be lost by that.
    """
    return x.device.kind == "cpu" and not graphs.is_tracing() and not is_differentiated(x)


def known(x: Any) -> np.ndarray[Any, Any] | None:
    """The values of Python's or NumPy's data, or of an array at hand or constant; else None."""
    if type(x) is not Array:
        return np.asarray(x, np.int64 if isinstance(x, list | tuple) and not x else None)
    if graphs.is_tracing():
        return graphs.read_known(x)  # type: ignore[no-any-return]
    return x.numpy() if is_on_host(x) else None


def with_axis(x: Array, axis: int | None) -> tuple[Array, int]:
    """The array and a non-negative axis. None stands for the only axis of the flattened array."""
    if axis is None:
        return core.reshape(x, -1), 0
    return x, normalize_axis_index(axis, x.ndim)


def row_major(result: Any) -> Any:
    """For results that NumPy always lays out so, which makes their ravel() a view."""
    return result if is_contiguous(result, "C") else core.copy(result, order="C")


def at_axis(axis: int, key: Any) -> tuple[Any, ...]:
    """The subscript that applies `key` to one axis."""
    return (*[slice(None)] * axis, key)


def cycled(values: Array, count: int) -> Any:
    """A vector of `count` values: these, flattened, over and over."""
    values = core.reshape(values, -1)
    if values.size == 1:
        return core.broadcast_to(values, count)
    if values.size < count:
        rounds = -(-count // values.size)
        values = core.reshape(core.broadcast_to(values, (rounds, values.size)), -1)
    return values[:count]
