"""NumPy's questions about shared memory, for arrays on a GPU, whose host copies share none."""

import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .._core import Array, calls

# Keeps an outline's address from being null.
_FIRST_ADDRESS = 1 << 12


def is_asked(function: Callable[..., Any], args: Sequence[Any]) -> bool:
    return (
        function in (np.shares_memory, np.may_share_memory)
        and calls.live_device() is not None
        and all(type(x) is Array and x.device.kind != "cpu" for x in args[:2])
    )


def _outline(x: Array, position: int) -> Any:
    """A NumPy array laid out as `x` is. Its elements must never be read."""
    interface = {
        "version": 3,
        "data": (_FIRST_ADDRESS + position, True),
        "shape": x.shape,
        "strides": x.strides,
        "typestr": x.dtype.str,
    }
    return np.asarray(types.SimpleNamespace(__array_interface__=interface))


def answer(function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool:
    a, b, *options = args
    (space, position), (other_space, other_position) = calls.address(a), calls.address(b)
    return space == other_space and function(
        _outline(a, position), _outline(b, other_position), *options, **kwargs
    )
