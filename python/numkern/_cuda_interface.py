"""`__cuda_array_interface__`, version 3, both ways."""

import weakref
from typing import Any

import numpy as np

from . import _core
from ._core import Array, Device, exchange
from ._dlpack import has_reversed_axis

# A consumer keeps the array itself alive and never says when its streams are done. So, by the id of
# each array that was described, a view that waits for them once that array has gone.
_loans: dict[int, Array] = {}


def _describe(self: Array) -> dict[str, Any]:
    """The memory of an array on CUDA, for CuPy, Numba and PyTorch. Waits for queued work."""
    if self.device.kind != "cuda":
        raise AttributeError(f"an array on {self.device} has no __cuda_array_interface__")
    address, writable = exchange.locate(self)
    if has_reversed_axis(self):
        raise BufferError(
            "an array with a negative stride, on which PyTorch aborts, has no "
            "__cuda_array_interface__; pass its copy()"
        )
    if id(self) not in _loans:
        _loans[id(self)] = exchange.lend(self)
        weakref.finalize(self, _loans.pop, id(self), None).atexit = False
    _core.synchronize(self.device)
    return {
        "version": 3,
        "shape": self.shape,
        "typestr": self.dtype.str,
        "data": (address if self.size else 0, not writable),
        "strides": tuple(map(abs, self.strides)) if self.size else None,
        "stream": None,
    }


def asarray(x: Any, dtype: Any, device: str | Device | None, copy: bool | None) -> Array:
    """`nk.asarray` of an object with the interface. It waits for every stream of the device."""
    interface = x.__cuda_array_interface__
    if interface.get("mask") is not None:
        raise TypeError("asarray: a masked CUDA array would lose its mask")
    stored = np.dtype(interface["typestr"])
    if not stored.isnative or stored.kind not in "biufc":
        raise TypeError(f"asarray: a CUDA array of dtype {stored} is not supported")
    shape, strides = interface["shape"], interface.get("strides")
    address, is_read_only = interface["data"]
    if strides is not None:
        steps = [step for n, step in zip(shape, strides, strict=False) if n > 1]
        if any(step % stored.itemsize for step in steps):
            raise ValueError(f"asarray: strides {strides} are not whole elements of {stored}")
        strides = [step // stored.itemsize for step in strides]
    if copy is False and address % stored.itemsize:
        raise ValueError("asarray: copy=False, but the elements are unaligned and need a copy")
    shared = exchange.from_cuda_address(address, stored, shape, strides, not is_read_only, x)
    return _core.asarray(shared, dtype=dtype, device=device, copy=copy)


Array.__cuda_array_interface__ = property(_describe)  # type: ignore[assignment, method-assign]
