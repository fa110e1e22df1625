"""Convolution of vectors, as products of a view of sliding windows with the shorter one.

The ends are not padded with zeros, which an infinity or a NaN in the other vector would spoil.
"""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from .. import _core as core
from .._core import Array, indexing
from .._dispatch.define import function
from .._dispatch.operands import as_array, device_of, is_contiguous, promoted
from .._dispatch.types import Operand, Out, Result
from .._dispatch.values import finish, numbers, working
from .._dtypes import kind_of

# NumPy takes the numbers too.
_MODES = {"valid": "valid", "same": "same", "full": "full", 0: "valid", 1: "same", 2: "full"}
# Triangles up to this side are summed term by term.
_LONGEST_MASKED = 16


def _windows(x: Array, length: int) -> Result:
    """Of each row: all runs of `length` neighbours."""
    shape = (x.shape[0], x.shape[1] - length + 1, length)
    return indexing.affine_view(x, shape, [(1, 0), (0, 1), (0, 1)], (0, 0))


def _onsets(a: Array, w: Array) -> Result:
    """For each row, result[k] = the sum of a[j] w[k - j] over j <= k.

    The terms form a triangle, which is a square and two triangles of half the side. All squares of
    one side are a batch of matrix products.
    """
    rows, length = a.shape
    levels = ((length - 1) // _LONGEST_MASKED).bit_length()
    side = -(-length // (1 << levels))
    whole = side << levels
    # These zeros reach only results that are dropped, and terms that are masked.
    a = core.pad(a, ((0, 0), (0, whole - length)))
    w = core.pad(w, ((0, 0), (side - 1, whole - length)))

    blocks = core.reshape(a, (rows, -1, 1, side))[..., ::-1]
    terms = core.multiply(_windows(w[:, : 2 * side - 1], side)[:, None], blocks)
    # With the terms reversed, those with j <= k are on and below the diagonal.
    result = core.sum(core.tril(terms[..., ::-1]), -1, dtype=a.dtype)
    w = w[:, side:]
    while side < whole:
        earlier = core.copy(core.reshape(a, (rows, -1, 2, side))[:, :, 0, ::-1], order="C")
        squares = core.matmul(_windows(w[:, : 2 * side - 1], side)[:, None], earlier[..., None])
        later = core.reshape(result, (rows, -1, 2, side))[:, :, 1]
        core.add(later, squares[..., 0], out=later)
        side *= 2
    return core.reshape(result, (rows, whole))[:, :length]


def _vectors(name: str, a: Operand, v: Operand, mode: Any) -> tuple[Array, Array, str]:
    x, y = numbers(name, a, v)
    if name == "convolve":
        x, y = (part if part.ndim else core.reshape(part, 1) for part in (x, y))
    if x.ndim != 1 or y.ndim != 1 or x.size == 0 or y.size == 0:
        raise ValueError(
            f"{name}: needs two vectors that are not empty, not shapes {x.shape} and {y.shape}"
        )
    if mode not in _MODES:
        raise ValueError(f"{name}: mode={mode!r} is not one of 'full', 'same', 'valid'")
    return x, y, _MODES[mode]


def _convolve(signal: Array, taps: Array, mode: str, lag: int, out: Out) -> Result:
    """`signal` is no shorter than `taps`. The mode "same" drops the first `lag` results."""
    dtype = promoted(signal.dtype, taps.dtype)
    # Before the windows are taken: a cast of those would copy each.
    steps = working(dtype) if kind_of(dtype) == "f" or dtype.itemsize >= 4 else np.dtype(np.int32)
    signal, taps = (as_array(x, None, steps) for x in (signal, taps))
    signal = core.asarray(signal if is_contiguous(signal, "C") else core.copy(signal, order="C"))
    edge = taps.size - 1
    windows, backwards = _windows(signal[None], taps.size)[0], core.copy(taps[::-1], order="C")
    if mode == "valid" or edge == 0:
        return finish(core.matmul(windows, backwards), dtype, out)

    ends = _onsets(
        core.stack([signal[:edge], signal[::-1][:edge]]),
        core.stack([taps[:edge], backwards[:edge]]),
    )
    before, after = (edge, edge) if mode == "full" else (edge - lag, lag)
    stop = before + windows.shape[0]
    result = core.empty(stop + after, dtype=steps, device=device_of(signal))
    result[:before] = ends[0, edge - before :]
    core.matmul(windows, backwards, out=result[before:stop])
    result[stop:] = ends[1, ::-1][:after]
    return finish(result, dtype, out)


@function(np.convolve)
def convolve(
    a: Operand, v: Operand, /, mode: Literal["full", "same", "valid"] = "full", *, out: Out = None
) -> Result:
    """The convolution of two vectors: wherever they overlap, its middle, or where one holds all."""
    x, y, kind = _vectors("convolve", a, v, mode)
    signal, taps = (x, y) if x.size >= y.size else (y, x)
    return _convolve(signal, taps, kind, (taps.size - 1) // 2, out)


@function(np.correlate)
def correlate(
    a: Operand, v: Operand, /, mode: Literal["full", "same", "valid"] = "valid", *, out: Out = None
) -> Result:
    """The sums of a[n + k] * conj(v[n]) for each shift k, with the modes of convolve()."""
    x, y, kind = _vectors("correlate", a, v, mode)
    y = y.conj()
    if x.size >= y.size:
        return _convolve(x, y[::-1], kind, (y.size - 1) // 2, out)
    return _convolve(y[::-1], x, kind, x.size // 2, out)
