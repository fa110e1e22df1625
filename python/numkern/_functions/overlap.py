"""Questions about shared memory. NumPy answers them, for a GPU's arrays from their layouts."""

from __future__ import annotations

import types
from typing import Any

import numpy as np

from .._core import Array, calls, graphs
from .._dispatch.define import function
from .._dispatch.registry import Function, function_name, refuse
from .._dispatch.types import Operand

# Keeps an outline's address from being null.
_FIRST_ADDRESS = 1 << 12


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


def _answer(question: Function, a: Any, b: Any, max_work: int | None) -> bool:
    on_gpus = [type(x) is Array and x.device.kind != "cpu" for x in (a, b)]
    # A live call's stand-in on a GPU may stand for a view of the other array.
    needs_host = not (any if calls.live_device() is None else all)(on_gpus)
    if needs_host or graphs.is_tracing():
        refuse(function_name(question))
    if not all(on_gpus) or a.device != b.device:
        return False
    (space, position), (other_space, other_position) = calls.address(a), calls.address(b)
    outlines = _outline(a, position), _outline(b, other_position)
    return space == other_space and bool(question(*outlines, max_work))


@function(np.may_share_memory)
def may_share_memory(a: Operand, b: Operand, /, max_work: int | None = None) -> bool:
    """Whether the spans of memory from each array's lowest element to its highest meet."""
    return _answer(np.may_share_memory, a, b, max_work)


@function(np.shares_memory)
def shares_memory(a: Operand, b: Operand, /, max_work: int | None = None) -> bool:
    """Whether the arrays have an element's memory in common."""
    return _answer(np.shares_memory, a, b, max_work)
