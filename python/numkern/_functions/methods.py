"""Gives nk.Array the two protocols, and the common methods of numpy.ndarray that it lacks."""

from typing import Any

import numpy as np

from .. import _core as nk
from .._core import calls
from . import elementwise, joining, products, protocols, reductions, shapes
from .members import as_method
from .operands import shape_of
from .registry import Function


def clip(self: nk.Array, min: Any = None, max: Any = None, out: Any = None) -> Any:
    """The elements limited to [min, max]."""
    return nk.clip(self, min, max, out=out)


def flatten(self: nk.Array, order: str = "C") -> Any:
    """A copy of the elements, as one dimension."""
    return shapes.reshape(self, -1, order, copy=True)


def fill(self: nk.Array, value: Any) -> None:
    """Sets every element to a scalar."""
    if shape_of(value):
        raise ValueError("fill: needs a scalar; assign an array with x[...] = value")
    self[...] = value


def tolist(self: nk.Array) -> Any:
    """The elements as nested lists of Python numbers: a download from a GPU."""
    return self.numpy().tolist()


def _in_place(ufunc: np.ufunc) -> Any:
    return lambda self, other: ufunc(self, other, out=None if calls.role(self)[1] else self)


def _round(self: nk.Array, ndigits: int | None = None) -> Any:
    if self.ndim:
        raise TypeError(f"round: needs a 0-d array, not shape {self.shape}; use np.round")
    return round(self.item()) if ndigits is None else np.round(self, ndigits)


def _hash(self: nk.Array) -> int:
    """A stand-in for one of NumPy's scalars can be a key, as that can."""
    if calls.role(self) != (True, True):
        raise TypeError("unhashable type: 'numkern.Array'")
    return hash(self.item())


_METHODS: dict[str, Function] = {
    "clip": clip,
    "cumsum": reductions.cumsum,
    "dot": products.dot,
    "fill": fill,
    "flatten": flatten,
    "ravel": shapes.ravel,
    "repeat": joining.repeat,
    "round": elementwise.round,
    "squeeze": shapes.squeeze,
    "std": reductions.std,
    "swapaxes": shapes.swapaxes,
    "take": joining.take,
    "tolist": tolist,
    "var": reductions.var,
}
for _name, _member in _METHODS.items():
    setattr(nk.Array, _name, as_method(_name, _member))

for _name, _special in {
    "__array_ufunc__": protocols.array_ufunc,
    "__array_function__": protocols.array_function,
    "__divmod__": lambda self, other: np.divmod(self, other),
    "__rdivmod__": lambda self, other: np.divmod(other, self),
    "__lshift__": lambda self, other: np.left_shift(self, other),
    "__rlshift__": lambda self, other: np.left_shift(other, self),
    "__ilshift__": _in_place(np.left_shift),
    "__rshift__": lambda self, other: np.right_shift(self, other),
    "__rrshift__": lambda self, other: np.right_shift(other, self),
    "__irshift__": _in_place(np.right_shift),
    "__round__": _round,
    "__trunc__": lambda self: int(self),
    "__hash__": _hash,
    "itemsize": property(lambda self: self.dtype.itemsize, doc="The bytes in one element."),
}.items():
    setattr(nk.Array, _name, _special)
