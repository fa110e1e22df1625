"""Text, bytes and files of arrays. Their purpose is a copy on the host, which NumPy then takes."""

from __future__ import annotations

import os
import pickle
from typing import Any

import numpy as np

from .._core import Array, calls
from .._dispatch.define import implements, method
from .._dispatch.operands import is_contiguous
from .._dispatch.registry import Function
from .._gradients.exits import as_constant

_PRINTERS = (np.array2string, np.array_repr, np.array_str)


def _downloaded(x: Any) -> Any:
    if type(x) is not Array:
        return x
    return x.numpy()[()] if calls.role(x)[1] else x.numpy()


def _after_download(spelling: Function) -> Function:
    def counterpart(*args: Any, **kwargs: Any) -> Any:
        if spelling in _PRINTERS:
            args = tuple(map(as_constant, args))
        return spelling(*map(_downloaded, args), **{k: _downloaded(x) for k, x in kwargs.items()})

    return counterpart


for _spelling in (*_PRINTERS, np.save, np.savetxt, np.savez, np.savez_compressed):
    implements(_spelling)(_after_download(_spelling))


@method()
def tobytes(self: Array, /, order: Any = "C") -> bytes:
    """The elements' bytes, by default in row-major order: a download from a GPU."""
    # A download need not keep the layout that "A" asks about.
    is_by_columns = order in ("A", "a") and is_contiguous(self, "F")
    return self.numpy().tobytes("F" if is_by_columns else order)


@method()
def tofile(self: Array, file: Any, /, sep: str = "", format: str = "%s") -> None:
    """Writes the elements to a path or a file, as bytes, or as text with `sep` between them."""
    self.numpy().tofile(file, sep, format)


@method()
def dumps(self: Array, /) -> bytes:
    """The array's pickle."""
    return pickle.dumps(self)


@method()
def dump(self: Array, /, file: Any) -> None:
    """Writes the array's pickle to a path or a file."""
    if hasattr(file, "write"):
        return pickle.dump(self, file)
    with open(os.fspath(file), "wb") as opened:
        pickle.dump(self, opened)
