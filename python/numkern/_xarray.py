"""The two members of nk.Array that look different to xarray."""

import sys
from typing import Any

from ._array_api import __array_namespace__
from ._compile.origins import package_of
from ._core import Array


class _Method:
    """A method that only xarray's code sees, or that all other code sees."""

    def __init__(self, name: str, function: Any, *, is_for_xarray: bool) -> None:
        self._name, self._function, self._is_for_xarray = name, function, is_for_xarray

    def __get__(self, array: Array | None, owner: type | None = None) -> Any:
        if array is None:
            return self._function
        is_xarray = package_of(sys._getframe(1).f_globals.get("__name__")) == "xarray"
        if is_xarray != self._is_for_xarray:
            raise AttributeError(f"'numkern.Array' object has no attribute {self._name!r}")
        return self._function.__get__(array, owner)


def to_numpy(self: Array, /) -> Any:
    """For xarray alone, which calls it to download, as in as_numpy() and plots. Use numpy()."""
    return self.numpy()


for _name, _function, _is_for_xarray in (
    # xarray drops NumPy's protocols for an array with a namespace. It then refuses pointwise
    # indexing, assigns to the wrong elements through two lists, and computes a Dask array that it
    # meets beside ours.
    ("__array_namespace__", __array_namespace__, False),
    # Matplotlib and others would call it too, and download unasked.
    ("to_numpy", to_numpy, True),
):
    setattr(Array, _name, _Method(_name, _function, is_for_xarray=_is_for_xarray))
