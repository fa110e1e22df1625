"""Functions that tell complex values from real ones, and steps that composites share for them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .. import _core as core
from .._core import Array, indexing
from .._dispatch.define import function
from .._dispatch.operands import array, device_of
from .._dispatch.types import Axes, Operand, Out, Result
from .._dispatch.values import computed_limits, real_dtype
from .elementwise import imag


def as_real(x: Array) -> Result:
    """A view of a complex array's parts, along a new last axis."""
    return indexing.view_as(core.expand_dims(x, -1), real_dtype(x.dtype))


def sum_of_squares(x: Array, axis: Axes, keepdims: bool) -> Result:
    """Of the magnitudes, along axis."""
    if x.dtype.kind != "c":
        return core.sum(core.square(x), axis, keepdims=keepdims)
    given: Any = range(x.ndim) if axis is None else axis
    axes = (*normalize_axis_tuple(given, x.ndim), x.ndim)
    total = core.sum(core.square(as_real(x)), axes, keepdims=keepdims)
    return total[(slice(None),) * x.ndim + (0,)] if keepdims else total


@function(np.iscomplex)
def iscomplex(x: Operand, /, *, out: Out = None) -> Result:
    """Whether the imaginary part is not zero."""
    return core.not_equal(imag(array(x, device_of(out))), 0, out=out)


@function(np.isreal)
def isreal(x: Operand, /, *, out: Out = None) -> Result:
    """Whether the imaginary part is zero."""
    return core.equal(imag(array(x, device_of(out))), 0, out=out)


@function(np.real_if_close)
def real_if_close(x: Operand, /, tol: float = 100) -> Result:
    """The real part if every imaginary part is below tol, else x. Past 1, tol counts epsilons."""
    x = array(x)
    if x.dtype.kind != "c":
        return x
    bound = computed_limits(x).eps * tol if tol > 1 else tol
    is_real = core.all(core.less(core.abs(core.imag_part(x)), bound))
    return core.real_part(x) if is_real else x
