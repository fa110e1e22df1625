"""Arrays as views, made on the device, into a block whose other bytes must never change."""

import math

import numpy as np

import numkern as nk

WRITABLE_LAYOUTS = ("contiguous", "offset", "padded", "sliced", "reversed", "transposed", "rotated")
LAYOUTS = (*WRITABLE_LAYOUTS, "broadcast", "broadcast_last")

GUARD_ELEMENTS = 64
# Huge or NaN in every dtype, so that a read outside an input spoils the result too.
GUARD_BYTE = 0x7F


def put(values, device):
    """A contiguous copy on the device."""
    return nk.asarray(np.array(values, order="C"), device=device)


def fetch(array):
    return array.numpy() if isinstance(array, nk.Array) else np.asarray(array)


def storage_for(shape, layout):
    """The shape to store, and how to view it as `shape`, in calls that both libraries have."""
    if not shape or layout in ("contiguous", "offset"):
        return shape, lambda x: x
    *rows, columns = shape
    if layout == "padded":
        return (*rows, columns + 3), lambda x: x[..., :columns]
    if layout == "sliced":
        return (*rows, 2 * columns + 1), lambda x: x[..., 1::2]
    if layout == "reversed":
        return shape, lambda x: x[(slice(None, None, -1),) * len(shape)]
    if layout == "transposed":
        return shape[::-1], lambda x: x.transpose(tuple(reversed(range(len(shape)))))
    if layout == "rotated":
        # Channels-last for NCHW, and column-major matrices for a batch of them.
        order = [0, *range(2, len(shape)), 1] if len(shape) > 1 else [0]
        inverse = tuple(np.argsort(order).tolist())
        return tuple(shape[axis] for axis in order), lambda x: x.transpose(inverse)
    return {"broadcast": (1, *shape[1:]), "broadcast_last": (*rows, 1)}[layout], lambda x: x


class Placed:
    """`array` holds `values` in a layout, on a device or, for None, as a NumPy array.

    A broadcast layout repeats the first row or column, so read `values` back from here.
    """

    def __init__(self, values, device, layout="contiguous"):
        self._stored_shape, self._view = storage_for(values.shape, layout)
        self._start = GUARD_ELEMENTS + (layout == "offset")
        self._stop = self._start + math.prod(self._stored_shape)
        size = (self._stop + GUARD_ELEMENTS) * values.itemsize
        self._original = np.full(size, GUARD_BYTE, np.uint8).view(values.dtype)
        self.values = self._elements_of(self._original)
        if values.size:
            self.values[...] = values[tuple(map(slice, self.values.shape))]

        block = self._original.copy()
        self._block = block if device is None else nk.asarray(block, device=device)
        self.array = self._elements_of(self._block)
        if layout.startswith("broadcast"):
            self.values = np.broadcast_to(self.values, values.shape)
            self.array = (np if device is None else nk).broadcast_to(self.array, values.shape)

    def _elements_of(self, block):
        return self._view(block[self._start : self._stop].reshape(self._stored_shape))

    def read(self):
        """The present elements, found on the host so that no kernel stands in between."""
        return self._elements_of(fetch(self._block))

    def assert_unchanged(self, what):
        self._assert_original(fetch(self._block), f"{what}: an array that is only read changed")

    def assert_guard_intact(self, what):
        block = fetch(self._block).copy()
        self._elements_of(block)[...] = self._elements_of(self._original)
        self._assert_original(block, f"{what}: bytes outside the output changed")

    def _assert_original(self, block, message):
        changed = np.flatnonzero(block.view(np.uint8) != self._original.view(np.uint8))
        if changed.size:
            offsets = changed[:16] - self._start * block.itemsize
            raise AssertionError(
                f"{message}: {changed.size} bytes, at offsets {offsets.tolist()} from the start "
                f"of storage of shape {self._stored_shape}"
            )
