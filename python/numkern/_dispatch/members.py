"""Inside a compiled function, nk.Array has every member of NumPy's arrays, with all its options."""

import operator
from typing import Any

import numpy as np

from .._compile import host
from .._core import Array, calls, graphs
from .registry import Function

_OPERATORS = frozenset(
    "add sub mul matmul truediv floordiv mod pow lshift rshift and or xor".split()  # noqa: SIM905
)
_SPELLINGS = {"__getitem__": "indexing", "__setitem__": "assignment"}
# NumPy has no method of these names to turn to.
_FINAL = frozenset({"__array__", "__iter__", "__len__", "logsumexp", "numpy", "to_device"})


def _on_numpy(name: str) -> Function:
    """The method or operator, as a function of NumPy's array."""
    bare = name.strip("_")
    if bare[0] == "r" and bare[1:] in _OPERATORS:
        forward = getattr(operator, f"__{bare[1:]}__")
        return lambda array, other: forward(other, array)
    if name.startswith("__") and hasattr(operator, name):
        return getattr(operator, name)  # type: ignore[no-any-return]
    return lambda array, /, *args, **kwargs: getattr(array, name)(*args, **kwargs)


def _call(name: str, args: Any, kwargs: Any, refusal: Exception | None) -> Any:
    """On the host."""
    label = _SPELLINGS.get(name) or f"numpy.ndarray.{name}"
    if name in _SPELLINGS and any(index.dtype == np.bool for index in host.arrays_in(args[1])):
        label += " by a mask"
    return host.call(label, _on_numpy(name), args, kwargs, refusal)


def retry_method(name: str, error: Exception, args: Any, kwargs: Any) -> Any:
    """For a method that has raised `error`."""
    if name in _FINAL or not isinstance(error, host.REFUSALS) or not host.should_retry(error, args):
        try:
            raise error
        finally:
            # The traceback leads to this frame, which must not lead back to it.
            del error
    return _call(name, args, kwargs, error)


def as_method(name: str, definition: Function) -> Function:
    def method(*args: Any, **kwargs: Any) -> Any:
        try:
            return calls.as_callers(definition(*args, **kwargs), (args, kwargs))
        except host.REFUSALS as error:
            is_bound = args and type(args[0]) is Array
            if name in _FINAL or not is_bound or not host.should_retry(error, (args, kwargs)):
                raise
            refusal = error.with_traceback(None)
        return _call(name, args, kwargs, refusal)

    return method


def numpy_member(array: Array, name: str) -> Any:
    """For a name that nk.Array lacks."""
    kind = array.dtype.type if calls.role(array)[1] else np.ndarray
    if not hasattr(kind, name):
        raise AttributeError(f"'numpy.{kind.__name__}' object has no attribute {name!r}")
    if name in ("resize", "setflags") or (name == "flags" and graphs.is_tracing()):
        raise TypeError(f"numpy.ndarray.{name} cannot be used on a compiled function's stand-in")
    if callable(getattr(kind, name)):
        refusal = host.NoKernelError(f"numpy.ndarray.{name} has no kernel")
        return lambda *args, **kwargs: _call(name, (array, *args), kwargs, refusal)
    refusal = host.NoKernelError(f"numpy.ndarray.{name} cannot be traced")
    return host.call(f"numpy.ndarray.{name}", operator.attrgetter(name), (array,), {}, refusal)
