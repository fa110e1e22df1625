"""NumPy's two override protocols: a kernel where there is one, else NumPy itself on the host."""

from typing import Any

import numpy as np

from .. import _core as core
from .._compile import entries, host
from .._compile.tracing.tripwires import is_tripwire
from .._core import Array, calls, functions, graphs
from .._core.graphs import Symbol
from .._gradients import exits
from .registry import (
    COUNTERPARTS,
    FORMULAS,
    MAKERS,
    PRIMITIVES,
    Function,
    dispatch_function,
    function_name,
)
from .ufuncs import DIRECT, dispatch_ufunc, name_of, with_options
from .widening import as_numpy_widens

_PLAIN_TYPES = frozenset(
    {Array, np.ndarray, np.memmap, complex, float, int, bool, list, tuple, range}
)
# NumPy's give Python's bool.
_VERDICTS = (np.allclose, np.array_equal, np.array_equiv)
_NO_OVERRIDE = np.ndarray.__array_ufunc__


def _is_plain(kind: type) -> bool:
    return kind in _PLAIN_TYPES or issubclass(kind, np.generic | Symbol)


def _has_own_rules(kind: type) -> bool:
    """Dask's, pint's and xarray's arrays would lose something as plain ones. pandas is taken."""
    overrides = getattr(kind, "__array_ufunc__", _NO_OVERRIDE) is not _NO_OVERRIDE
    return overrides and not _is_plain(kind) and not kind.__module__.startswith("pandas")


def takes_operand(array: Array, other: Any) -> bool:
    """Whether an operator takes an operand that is no number, list or plain array."""
    kind = type(other)
    if kind is np.memmap:
        return True
    if is_tripwire(other) or getattr(kind, "__array_ufunc__", _NO_OVERRIDE) is None:
        return False
    if host.answers_as_numpy(array):
        raise host.NoKernelError(f"an operator has no kernel for a {kind.__name__}")
    return hasattr(other, "__array__") and not _has_own_rules(kind)


def __array_ufunc__(self: Array, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
    if method != "__call__":
        # NumPy passes an operand that was given by name among the inputs too.
        kwargs = {name: x for name, x in kwargs.items() if name not in ("array", "indices")}
    operands = (*inputs, *kwargs.get("out", ())) if kwargs else inputs
    if method == "at":
        # The subscript may be a slice or an ellipsis.
        operands = operands[::2]
    for operand in operands:
        if type(operand) not in _PLAIN_TYPES and not _is_plain(type(operand)):
            if host.answers_as_numpy(self):
                return host.call(name_of(ufunc, method), getattr(ufunc, method), inputs, kwargs)
            if _has_own_rules(type(operand)):
                return NotImplemented
    try:
        result = dispatch_ufunc(ufunc, method, as_numpy_widens(ufunc, inputs, kwargs), kwargs)
    except host.REFUSALS as error:
        if not host.should_retry(error, (inputs, kwargs)):
            raise
        refusal = error.with_traceback(None)
    else:
        is_one_kernel = not kwargs and method == "__call__" and ufunc in DIRECT
        return result if is_one_kernel else calls.as_callers(result, (inputs, kwargs))
    return host.call(name_of(ufunc, method), getattr(ufunc, method), inputs, kwargs, refusal)


def __array_function__(self: Array, function: Function, types: Any, args: Any, kwargs: Any) -> Any:
    if not hasattr(function, "_implementation"):
        return _make_like(self, function, args, kwargs)
    for kind in types:
        if kind not in _PLAIN_TYPES:
            if host.answers_as_numpy(self):
                return host.call(function_name(function), function, args, kwargs)
            if _has_own_rules(kind):
                return NotImplemented
    try:
        result = dispatch_function(function, as_numpy_widens(function, args, kwargs), kwargs)
    except host.REFUSALS as error:
        if not host.should_retry(error, (args, kwargs)):
            raise
        refusal = error.with_traceback(None)
    else:
        result = calls.as_callers(result, (args, kwargs))
        gives_bool = function in _VERDICTS and calls.live_device() is not None
        return bool(result) if gives_bool else result
    return _call_numpy(function, args, kwargs, refusal)


def _call_numpy(function: Any, args: Any, kwargs: Any, refusal: Exception) -> Any:
    if isinstance(function, np.ufunc):
        return host.call(name_of(function), function.__call__, args, kwargs, refusal)
    # NumPy's own code, without another turn of the protocol.
    again = function if graphs.is_tracing() or exits.tapes else function._implementation
    return host.call(function_name(function), again, args, kwargs, refusal)


def add_shortcuts() -> None:
    """Has the bindings answer the calls for which the two protocols would only call a counterpart.

    To be called once the counterparts are defined.
    """
    formulas = {ufunc: with_options(ufunc, formula) for ufunc, formula in FORMULAS.items()}
    whole = {ufunc: ours for ufunc, ours in COUNTERPARTS.items() if isinstance(ufunc, np.ufunc)}
    functions.answer_ufuncs(__array_ufunc__, formulas | DIRECT | whole)
    dispatched = {
        # Unlike the primitive, the definition of split turns to NumPy for an nk.Array of indices.
        function: (ours, None if function is np.split else PRIMITIVES.get(ours), False)
        for function, ours in COUNTERPARTS.items()
        if hasattr(function, "_implementation") and function not in _VERDICTS
    }
    dispatched[np.dot] = COUNTERPARTS[np.dot], core.matmul, True
    functions.answer_functions(__array_function__, dispatched)


def retry_protocol(error: Exception, function: Function, args: Any, kwargs: Any) -> Any:
    """For such a call, whose counterpart has raised `error`."""
    if not isinstance(error, host.REFUSALS) or not host.should_retry(error, (args, kwargs)):
        try:
            raise error
        finally:
            # The traceback leads to this frame, which must not lead back to it.
            del error
    return _call_numpy(function, args, kwargs, error.with_traceback(None))


def _make_like(like: Array, function: Function, args: Any, kwargs: Any) -> Any:
    """For `np.zeros(3, like=x)`. NumPy passes the function itself, and drops that argument."""
    if host.answers_as_numpy(like):
        return entries.entry_for(function)(*args, **kwargs)
    if function in MAKERS:
        return MAKERS[function](like.device, *args, **kwargs)
    # The others read files, text or Python's objects.
    return core.asarray(function(*args, **kwargs), device=like.device)
