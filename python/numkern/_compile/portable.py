"""The functions of einops and array_api_compat, which take nk.Arrays as they are.

Their caches would stop a trace that followed their code, but what they give depends on their
arguments alone. So a compiled function simply calls them.
"""

import sys
import types
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._core import Array, calls
from . import entries, host, reasons
from .tracing.values import is_immutable

_EINOPS = ("einops.array_api", "einops.einops", "einops.packing")
_COMPAT = "array_api_compat.common._helpers"
_NO_QUESTIONS = ("to_device", "is_writeable_array")
# array_api_compat's wrappers of these add nothing to NumPy 2's, and refuse a stand-in's device.
_SAME_AS_NUMPYS = frozenset(
    """arange asarray astype empty empty_like eye full full_like linspace ones ones_like zeros
    zeros_like""".split()  # noqa: SIM905
)


def is_portable(function: Any) -> bool:
    if type(function) is not types.FunctionType or function.__name__.startswith("_"):
        return False
    return function.__module__ in (*_EINOPS, _COMPAT) or _is_numpys(function)


def _is_numpys(function: host.Function) -> bool:
    name, wrappers = function.__name__, sys.modules.get("array_api_compat.numpy")
    return name in _SAME_AS_NUMPYS and getattr(wrappers, name, None) is function


def call(name: str, function: host.Function, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    if _is_numpys(function):
        entry = entries.entry_for(getattr(np, function.__name__), takes_all=True)
        return entry(*args, **kwargs)
    if function.__module__ == _COMPAT and function.__name__ not in _NO_QUESTIONS:
        return function(*map(_as_asked, args), **{k: _as_asked(v) for k, v in kwargs.items()})
    arrays = list(host.arrays_in((args, kwargs)))
    # They know a NumPy array by its type, and need the array itself.
    needs_numpys = function.__name__ in ("asnumpy", *_NO_QUESTIONS)
    if not arrays or (needs_numpys and calls.role(arrays[0])[0]):
        return host.call(name, function, args, kwargs)
    return function(*args, **kwargs)


def _as_asked(x: Any) -> Any:
    """For a question about a stand-in: NumPy's object of its shape and dtype, without the data."""
    is_known = type(x) is Array or is_immutable(x) or isinstance(x, types.ModuleType)
    if not is_known and host.thread.tracer is not None:
        # A trace holds something else in its place, whose type would give a wrong answer.
        text = "it asks array_api_compat about something other than an array"
        host.thread.tracer.trip(reasons.here(text, reasons.IMPURE))
    if type(x) is not Array or not calls.role(x)[0]:
        return x
    zero = x.dtype.type(0)
    return zero if calls.role(x)[1] else np.broadcast_to(zero, x.shape)
