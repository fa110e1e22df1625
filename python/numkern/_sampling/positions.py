"""Random positions among items. Only integers decide them, so every device finds the same."""

import functools
from typing import Any

import numpy as np

from .. import _core as core
from .._core import Array, indexing
from .._core.random import Generator
from .._dispatch.operands import as_array, device_of
from .._dispatch.values import check, check_real, computed_as, inexact, working
from .._dtypes import float_limits
from .._gradients.exits import as_constant

# The weight of a probability of 1.
_CERTAIN = 1 << 62
# A sample is sparse if there are this many times as many items.
_SPARSE = 8


def _keys(rng: Generator, count: int, device: Any) -> Array:
    return core.asarray(rng.integers(1 << 64, size=count, dtype=np.uint64), device=device)


def permuted(rng: Generator, count: int, device: Any) -> Any:
    return indexing.sort("permutation", _keys(rng, count, device), 0, gives="indices")


def distinct(rng: Generator, count: int, wanted: int) -> Any:
    if count < _SPARSE * wanted:
        return indexing.sort("choice", _keys(rng, count, None), 0, gives="indices", count=wanted)
    # The first draws that repeat no earlier one. Too few are left with a chance below 2^-128.
    tries = 2 * wanted + 64
    draws = core.asarray(rng.integers(count, size=tries))
    values, turns = indexing.sort("choice", draws, 0, gives="both")
    is_repeat = core.pad(values[1:] == values[:-1], (1, 0))
    firsts = indexing.sort("choice", core.where(is_repeat, turns + tries, turns), 0, count=wanted)
    return core.take(draws, firsts % tries)


def weights_of(p: Array, count: int) -> Any:
    """Probabilities as integers. Scaling by a power of two is exact on every device."""
    if p.shape != (count,):
        raise ValueError(f"choice: p must have shape {(count,)}, one for each item, not {p.shape}")
    check_real("choice", "p", p)
    tolerance = float(float_limits(computed_as(inexact(p.dtype), p)).eps) ** 0.5
    p = as_array(as_constant(p), None, working(inexact(p.dtype)))
    check(core.greater_equal(p, 0), "choice: p must not be negative or NaN")
    check(
        core.less_equal(core.abs(core.sum(p) - 1), tolerance),
        f"choice: p must sum to 1 within {tolerance:.1e}; divide it by its sum",
    )
    # By its bits, since a GPU may take a subnormal for 0.
    is_possible = core.greater(indexing.view_as(p, f"i{p.itemsize}"), 0)
    return core.maximum(core.astype(core.multiply(p, float(_CERTAIN)), np.int64), is_possible)


def _high_product(a: Any, b: Any) -> Any:
    """The upper 64 bits of the product of two uint64, from those of their halves."""
    half = 1 << 32
    (a1, a0), (b1, b0) = ((x // half, x & (half - 1)) for x in (a, b))
    middle = a1 * b0 + a0 * b0 // half
    return a1 * b1 + middle // half + (a0 * b1 + (middle & (half - 1))) // half


def weighted(rng: Generator, weights: Array, wanted: int) -> Any:
    ends = core.asarray(core.cumulative_sum(weights), dtype=np.uint64)
    tickets = _high_product(_keys(rng, wanted, device_of(ends)), ends[-1])
    return indexing.search(ends[:-1], tickets, right=True)


@functools.cache
def _logarithms() -> Any:
    """log2 from 1 to 2, in units of 2^-32. No entry is near enough a half to round both ways."""
    return np.rint(np.log2(1 + np.arange(4097) / 4096) * 2.0**32).astype(np.int64)


def _log2(x: Array) -> Any:
    """Of positive int64, in units of 2^-56, by straight lines between the table's entries."""
    powers = core.asarray([1 << n for n in range(63)], device=x.device)
    table = core.asarray(_logarithms().copy(), device=x.device)
    exponent = indexing.search(powers[1:], x, right=True)
    mantissa = (x * core.take(powers[::-1], exponent) & (_CERTAIN - 1)) // (1 << 10)
    entry, rest = mantissa // (1 << 40), mantissa & ((1 << 40) - 1)
    rise = core.take(table[1:] - table[:-1], entry) * rest // (1 << 16)
    return exponent * (1 << 56) + core.take(table * (1 << 24), entry) + rise


def weighted_distinct(rng: Generator, weights: Array, wanted: int) -> Any:
    """The first to arrive, if each item waits an exponential time over its weight.

    That is the same as drawing one by one (Efraimidis and Spirakis, 2006).
    """
    is_possible = core.greater(weights, 0)
    check(
        core.greater_equal(core.sum(is_possible), wanted),
        f"choice: replace=False needs p to have at least {wanted} entries that are not 0",
    )
    draws = core.asarray(rng.integers(1, _CERTAIN, weights.size), device=device_of(weights))
    waits = (62 << 56) - _log2(draws)
    arrivals = _log2(waits) - _log2(core.asarray(core.maximum(weights, 1)))
    never = np.iinfo(np.int64).max
    keys = core.where(is_possible, arrivals, never)
    return indexing.sort("choice", keys, 0, gives="indices", count=wanted)
