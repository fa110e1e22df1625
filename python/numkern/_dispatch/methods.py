"""Gives nk.Array the two protocols, and the common methods of numpy.ndarray that it lacks."""

from typing import Any

import numpy as np

from .. import _core as nk
from . import elementwise, joining, products, reductions, shapes
from .operands import shape_of
from .registry import Function, dispatch_function
from .ufuncs import dispatch_ufunc


def _array_ufunc(self: nk.Array, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
    return dispatch_ufunc(ufunc, method, inputs, kwargs)


def _array_function(self: nk.Array, function: Function, types: Any, args: Any, kwargs: Any) -> Any:
    return dispatch_function(function, args, kwargs)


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


for _name, _member in {
    "__array_ufunc__": _array_ufunc,
    "__array_function__": _array_function,
    "itemsize": property(lambda self: self.dtype.itemsize, doc="The bytes in one element."),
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
}.items():
    setattr(nk.Array, _name, _member)
