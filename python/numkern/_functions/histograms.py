"""Histograms. Equal bins get their edges from NumPy, on the host, and so exactly NumPy's."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core as core
from .._core import Array, calls, indexing
from .._core.graphs import Symbol
from .._dispatch.define import function
from .._dispatch.operands import array, as_array, deliver, device_of, promoted, shape_of
from .._dispatch.registry import refuse
from .._dispatch.types import Operand, Out, Result
from .._dispatch.values import check, check_real, computed_as, counter, is_at_hand, numbers, working
from .._dtypes import float_limits, kind_of
from .shapes import with_rank


def _on_host(x: Any) -> Any:
    """A number or a pair of them that decides the edges, with its own type."""
    if isinstance(x, list | tuple):
        return [_on_host(item) for item in x]
    if isinstance(x, Array):
        return np.array(x.tolist(), x.dtype)[()]
    return x.__class__(np.asarray(x)[()]) if isinstance(x, Symbol) else x


def _given_edges(name: str, bins: Any, device: Any) -> Any:
    """A NumPy array if the values are known, else an nk.Array on the device."""
    if len(shape := shape_of(bins)) != 1:
        raise ValueError(f"{name}: bins must have one dimension, not shape {shape}")
    edges: Any
    if isinstance(bins, Array):
        edges = bins.numpy() if is_at_hand(bins) else core.asarray(bins, device=device)
    elif isinstance(bins, list | tuple) and any(isinstance(x, Array | Symbol) for x in bins):
        edges = array(bins, device)
    else:
        edges = np.asarray(bins)
    if kind_of(edges.dtype) not in "biuf" or edges.itemsize > 8:
        refuse(f"numpy.{name} with bins of {edges.dtype}")
    return edges


def _edges(name: str, x: Array, bins: Any, limits: Any) -> Any:
    if x.dtype.kind == "c":
        refuse(f"numpy.{name} of {x.dtype}")
    if isinstance(bins, str):
        refuse(f"numpy.{name} with bins={bins!r}")
    if shape_of(bins):
        edges = _given_edges(name, bins, device_of(x))
        if edges.size == 0:
            refuse(f"numpy.{name} with no edges")
        check(~(edges[:-1] > edges[1:]), f"{name}: the edges in bins must increase")
        return edges
    # All that NumPy would take from the values.
    ends = np.empty(0, x.dtype)
    if limits is None and x.size:
        ends = _on_host(core.stack([core.min(x), core.max(x)]))
    if name == "histogramdd":
        return np.histogramdd(ends[:, None], [_on_host(bins)], [_on_host(limits)])[1][0]
    return np.histogram_bin_edges(ends, _on_host(bins), _on_host(limits))


@np.errstate(all="ignore")
def _spacing(edges: Any) -> tuple[float, float] | None:
    """If they are evenly spaced, the origin and scale that take edge i to about i + 1/2."""
    if kind_of(edges.dtype) != "f" or not 1 < edges.size < 1 << 22:
        return None
    scale = (edges.size - 1) / (edges[-1] - edges[0])
    origin = edges[0] - 0.5 / scale
    error = (edges - origin) * scale - (np.arange(edges.size) + 0.5)
    # A GPU may flush subnormals to zero.
    is_normal = min(scale, 1 / scale) > 1e3 * float_limits(edges.dtype).tiny
    return (float(origin), float(scale)) if is_normal and np.abs(error).max() < 0.25 else None


@np.errstate(all="ignore")
def _merge_in(dtype: Any, edges: Any) -> bool:
    """Whether rounding makes one of two edges."""
    return np.unique(edges.astype(dtype)).size < np.unique(edges).size


def _slots(x: Array, edges: Any) -> Result:
    """1 for the first bin, and so on. Outliers and NaNs get 0, or the slot after the last bin."""
    device, dtype = device_of(x), working(promoted(x.dtype, edges.dtype))
    if (computed := computed_as(dtype, x)) != dtype:
        if isinstance(edges, np.ndarray) and _merge_in(computed, edges):
            refuse("a histogram whose bins are too narrow for float32")
        # Values and edges must be rounded alike. The sum marks this as float64 work.
        x, edges = core.add(as_array(x, None, dtype), 0).astype(computed), edges.astype(computed)
        dtype = computed
    if isinstance(edges, np.ndarray) and (spacing := _spacing(starts := edges.astype(dtype))):
        # The last bin is closed, so the outliers start just after its end.
        is_flushed = starts[-1] == 0 and device is not None and device.kind == "wgpu"
        with np.errstate(all="ignore"):
            starts[-1] = (
                float_limits(dtype).tiny if is_flushed else np.nextafter(starts[-1], np.inf)
            )
        # Arithmetic finds an edge next to each value, and a comparison on which side it lies.
        x = as_array(x, None, dtype)
        guess = core.multiply(core.subtract(x, spacing[0]), spacing[1])
        near = core.astype(core.clip(guess, 0, edges.size - 1), np.int32)
        edge = core.take(core.asarray(starts, device=device), near)
        return core.add(near, core.greater_equal(x, edge))
    edges = core.asarray(edges, device=device)
    return core.subtract(indexing.search(edges, x, right=True), core.equal(x, edges[-1]))


def _totals(slots: Array, count: int, weights: Array | None, dtype: Any) -> Result:
    steps = counter(slots.size) if weights is None else working(np.dtype(dtype))
    totals = core.zeros(count, dtype=steps, device=device_of(slots))
    addends = 1 if weights is None else as_array(weights, None, steps)
    indexing.combine_at(totals, slots, addends, "add")
    return totals


def _flat(name: str, x: Operand, weights: Operand | None, bins: Any) -> tuple[Array, Array | None]:
    values, w = numbers(name, array(x, device_of(weights, bins)), weights)
    if w is not None and w.shape != values.shape:
        raise ValueError(f"{name}: weights of shape {w.shape} do not match shape {values.shape}")
    values = as_array(values, None, np.uint8) if values.dtype == np.bool else values
    return core.reshape(values, -1), None if w is None else core.reshape(w, -1)


@function(np.histogram_bin_edges)
def histogram_bin_edges(
    x: Operand,
    /,
    bins: Operand = 10,
    range: Sequence[Operand] | None = None,
    weights: Operand | None = None,
) -> Result:
    """The edges that histogram() would use."""
    values, _ = _flat("histogram_bin_edges", x, weights, bins)
    edges = _edges("histogram_bin_edges", values, bins, range)
    return core.asarray(edges, device=device_of(values), copy=True)


@function(np.histogram)
def histogram(
    x: Operand,
    /,
    bins: Operand = 10,
    range: Sequence[Operand] | None = None,
    density: bool | None = None,
    weights: Operand | None = None,
) -> tuple[Result, Result]:
    """(counts, edges), for a number of equal bins or for given edges. The last bin is closed."""
    values, w = _flat("histogram", x, weights, bins)
    edges = _edges("histogram", values, bins, range)
    dtype = np.int64 if w is None else w.dtype
    counts = _totals(_slots(values, edges), edges.size + 1, w, dtype)[1:-1]
    edges = core.asarray(edges, device=device_of(values), copy=True)
    if not density:
        return core.astype(counts, dtype), edges
    widths = core.astype(core.subtract(edges[1:], edges[:-1]), np.float64)
    return core.divide(core.divide(counts, widths), core.sum(counts)), edges


def _per_dimension(what: str, given: Any, count: int) -> Sequence[Any]:
    if given is None or not hasattr(type(given), "__len__") or getattr(given, "ndim", 1) == 0:
        return [given] * count
    if len(given) != count:
        raise ValueError(f"histogramdd: {what} has {len(given)} entries for {count} dimensions")
    return list(given)


@function(np.histogramdd)
def histogramdd(
    sample: Operand | Sequence[Operand],
    /,
    bins: Operand | Sequence[Operand] = 10,
    range: Sequence[Sequence[Operand] | None] | None = None,
    density: bool | None = None,
    weights: Operand | None = None,
) -> tuple[Result, list[Result]]:
    """(counts, each axis's edges), of the rows of a matrix or of a list of coordinate vectors."""
    given: Any = sample
    if isinstance(given, list | tuple) and given and shape_of(given[0]):
        *columns, w = numbers("histogramdd", *given, weights)
        dtype = promoted(*(x.dtype for x in columns))
        columns = [as_array(x, None, dtype) for x in columns]
    else:
        points, w = numbers("histogramdd", given, weights)
        columns = list(points.T if points.ndim > 1 else with_rank(points, 2))
    shapes = [x.shape for x in (*columns, w) if x is not None]
    if not columns or len(shapes[0]) != 1 or len(set(shapes)) != 1:
        raise ValueError(
            f"histogramdd: coordinates and weights must be vectors of one length, not {shapes}"
        )
    check_real("histogramdd", "the weights", w)
    rank, device = len(columns), device_of(*columns)
    options = columns, _per_dimension("bins", bins, rank), _per_dimension("range", range, rank)
    edges = [_edges("histogramdd", *axis) for axis in zip(*options, strict=True)]

    shape = [cuts.size + 1 for cuts in edges]
    slots: Any = None
    for x, cuts in zip(columns, edges, strict=True):
        slot = as_array(_slots(x, cuts), None, counter(math.prod(shape)))
        slots = slot if slots is None else core.add(core.multiply(slots, cuts.size + 1), slot)
    totals = core.reshape(_totals(slots, math.prod(shape), w, np.float64), shape)
    counts = core.astype(totals[(slice(1, -1),) * rank], np.float64)
    edges = [core.asarray(cuts, device=device, copy=True) for cuts in edges]
    if density:
        total = core.sum(counts)
        for axis, cuts in enumerate(edges):
            widths = core.subtract(cuts[1:], cuts[:-1])
            counts = core.divide(counts, widths[(..., *[None] * (rank - 1 - axis))])
        counts = core.divide(counts, total)
    return counts, calls.as_callers(edges, (sample, bins, range, weights))


@function(np.histogram2d)
def histogram2d(
    x: Operand,
    y: Operand,
    /,
    bins: Operand | Sequence[Operand] = 10,
    range: Sequence[Sequence[Operand] | None] | None = None,
    density: bool | None = None,
    weights: Operand | None = None,
) -> tuple[Result, Result, Result]:
    """(counts, x's edges, y's edges), as from histogramdd()."""
    given: Any = bins
    is_shared = not isinstance(given, list | tuple) and not shape_of(given)
    both = [given, given] if is_shared or len(given) not in (1, 2) else given
    counts, edges = histogramdd(numbers("histogram2d", x, y), both, range, density, weights)
    return counts, edges[0], edges[1]


def _narrowed(edges: Any, right: bool) -> Any:
    """float32 edges, on the same side of every float32 value as these."""
    with np.errstate(all="ignore"):
        narrow = edges.astype(np.float32)
        is_across = narrow > edges if right else narrow < edges
        return np.where(is_across, np.nextafter(narrow, -np.inf if right else np.inf), narrow)


@function(np.digitize)
def digitize(x: Operand, /, bins: Operand, right: bool = False, *, out: Out = None) -> Result:
    """The number of the bin that holds each value, among edges that rise or fall."""
    (values,) = numbers("digitize", array(x, device_of(bins, out)))
    check_real("digitize", "x", values)
    device = device_of(values)
    edges = _given_edges("digitize", bins, device)
    rises, falls = ~np.any(edges[:-1] > edges[1:]), ~np.any(edges[:-1] < edges[1:])
    check(rises | falls, "digitize: the edges in bins must all rise or all fall")
    table = np.where(rises, edges, edges[::-1])
    if isinstance(table, np.ndarray) and working(values.dtype) == np.float32:
        table = _narrowed(table, right)
    places = indexing.search(core.asarray(table, device=device), values, right=not right)
    if isinstance(rises, Array):
        return core.where(rises, places, core.subtract(edges.size, places), out=out)
    return deliver(places, out) if rises else core.subtract(edges.size, places, out=out)
