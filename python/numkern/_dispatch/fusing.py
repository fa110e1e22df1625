"""For composites whose many small kernels would cost a GPU more than their work does."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeVar, cast

from .._core import Array, calls

Function = TypeVar("Function", bound=Callable[..., Any])

# A live call would treat any other operand as the argument of a compiled function.
_PLAIN_TYPES = (Array, bool, int, float, type(None))


def fused(function: Function) -> Function:
    """On a GPU, an eager call runs as a live one, which fuses its kernels.

    The first argument is an array. The function must read no value, and must not sum: a first call
    may run unfused, and only elementwise steps round the same either way.
    """
    plans_on = cache(calls.Plans)

    @wraps(function)
    def call(first: Any, *others: Any) -> Any:
        is_on_gpu = type(first) is Array and first.device.kind != "cpu"
        if not is_on_gpu or calls.is_inside() or any(type(x) not in _PLAIN_TYPES for x in others):
            return function(first, *others)
        live = calls.LiveCall(plans_on(first.device))
        try:
            return live.run(function, (first, *others), {})[0]
        finally:
            live.close()

    return cast(Function, call)
