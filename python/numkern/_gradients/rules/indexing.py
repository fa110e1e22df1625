"""The rules for subscripts, gathers and sorts."""

from typing import Any

import numpy as np

from ... import _core as core
from ..._core import Array, indexing
from ..._dispatch.indices import at_axis
from ..._dispatch.values import counter
from ..adjoints import Sparse
from .registry import VIEWS, Partials, rule

VIEWS.add("Array.__getitem__")


def _items(key: Any) -> tuple[Any, ...]:
    return key if type(key) is tuple else (key,)


def as_view_key(key: Any) -> tuple[Any, ...] | None:
    """The subscript in a form that gives a view even of one element. None if it holds arrays."""
    items, has_ellipsis = _items(key), False
    for item in items:
        kind = type(item)
        if item is ...:
            has_ellipsis = True
        elif not (kind is int or kind is slice or item is None or issubclass(kind, np.integer)):
            return None
    return items if has_ellipsis else (*items, ...)


def has_mask(key: Any) -> bool:
    return any(type(item) is Array and item.dtype == np.bool for item in _items(key))


def _added_at(key: Any, g: Any) -> Sparse:
    def add_to(target: Array) -> None:
        if (view_key := as_view_key(key)) is None:
            indexing.combine_at(target, key, g, "add")
        else:
            core.add(target[view_key], g, out=target[view_key])

    return Sparse(add_to)


@rule("Array.__getitem__")
def subscript(result: Any, x: Any, key: Any) -> Partials:
    yield x, lambda g: _added_at(key, g)


@rule("take")
def take(result: Any, x: Any, indices: Any, axis: int | None = None) -> Partials:
    shape, size = x.shape, x.size

    def pullback(g: Any) -> Any:
        places = core.asarray(indices, device=g.device)
        if places.dtype == np.bool:
            places = core.astype(places, np.int32)
        if axis is not None:
            return _added_at(at_axis(axis % len(shape), places), g)
        if len(shape) == 1:
            return _added_at(places, g)
        flat = core.zeros(size, dtype=g.dtype, device=g.device)
        indexing.combine_at(flat, places, g, "add")
        return core.reshape(flat, shape)

    yield x, pullback


def added_along(indices: Any, g: Any, shape: tuple[int, ...], axis: int) -> Sparse:
    """The reverse of take_along from an array of this shape."""
    key = []
    for i, extent in enumerate(shape):
        if i == axis % len(shape):
            key.append(indices)
        else:
            places = core.arange(extent, dtype=counter(extent), device=g.device)
            key.append(core.reshape(places, (extent, *[1] * (len(shape) - 1 - i))))
    return _added_at(tuple(key), g)


@rule("indexing.take_along")
def take_along(result: Any, x: Any, indices: Any, axis: int) -> Partials:
    shape = x.shape
    yield x, lambda g: added_along(indices, g, shape, axis)


@rule("indexing.sort")
def sort(
    result: Any, name: str, x: Any, axis: int, *, gives: str = "values", **how: Any
) -> Partials:
    shape = x.shape
    if gives == "both":
        order = result[1]
        yield x, lambda g: added_along(order, g[0], shape, axis)
        return

    def pullback(g: Any) -> Any:
        if how.get("pivots") is None:
            order = indexing.sort(name, x, axis, gives="indices", **how)
            return added_along(order, g, shape, axis)
        # A partition of the indices need not be in the order of that of the values.
        ranked = indexing.sort(name, x, axis, gives="indices")
        sorted_g = indexing.take_along(g, indexing.sort(name, values, axis, gives="indices"), axis)
        return added_along(ranked, sorted_g, shape, axis)

    values = None if how.get("pivots") is None else result
    yield x, pullback
