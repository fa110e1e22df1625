"""The arrays that a row's code may name, in each layout and with each kind of value."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from math import isqrt, prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Layout:
    # Of the memory, given about how many values the view should have.
    shape: Callable[[int], Shape]
    # Applied on the device, outside the timing.
    view: Callable[[Any], Any] = lambda array: array


def _square(count: int) -> Shape:
    return (isqrt(count), isqrt(count))


def _rows_of(width: int) -> Layout:
    return Layout(lambda count: (count // width, width))


LAYOUTS = {
    "flat": Layout(lambda count: (count,)),
    "stride 2": Layout(lambda count: (2 * count,), lambda array: array[::2]),
    "stride 3": Layout(lambda count: (3 * count,), lambda array: array[::3]),
    "reversed": Layout(lambda count: (count,), lambda array: array[::-1]),
    "square": Layout(_square),
    "transposed": Layout(_square, lambda array: array.T),
    "interior": Layout(
        lambda count: _square(count + 4 * isqrt(count) + 4), lambda a: a[1:-1, 1:-1]
    ),
    "Nx2": _rows_of(2),
    "Nx3": _rows_of(3),
    "Nx10": _rows_of(10),
    "Nx3 of 4": Layout(lambda count: (count // 3, 4), lambda array: array[:, :3]),
    "3xN": Layout(lambda count: (3, count // 3)),
    "Nx3x3": Layout(lambda count: (count // 9, 3, 3)),
    "image": Layout(lambda count: (*_square(count // 3), 3)),
}


def _ordinary(rng: np.random.Generator, count: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Within the domain of most functions, and never zero unless it is a bool."""
    if dtype.kind == "b":
        return rng.random(count) < 0.5
    if dtype.kind in "iu":
        return rng.integers(1, 100, count)
    reals = rng.uniform(0.05, 0.95, count)
    return reals + 1j * rng.permutation(reals) if dtype.kind == "c" else reals


def _some_nan(rng: np.random.Generator, count: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    return np.where(rng.random(count) < 0.1, np.nan, _ordinary(rng, count, dtype))


def _whole_range(rng: np.random.Generator, count: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, count, dtype)


VALUES: dict[str, Callable[[np.random.Generator, int, np.dtype[Any]], NDArray[Any]]] = {
    "": _ordinary,
    "signs": lambda rng, count, _: rng.choice([-1, 1], count),
    "near 1e9": lambda rng, count, _: rng.uniform(1e9, 2e9, count),
    "near 1e30": lambda rng, count, _: rng.uniform(1e30, 2e30, count),
    "tiny": lambda rng, count, dtype: rng.uniform(1, 9, count) * np.finfo(dtype).tiny ** 0.6,
    "subnormal": lambda rng, count, dtype: rng.uniform(0.1, 0.9, count) * np.finfo(dtype).tiny,
    "some NaN": _some_nan,
    "whole range": _whole_range,
    "ascending": lambda rng, count, dtype: np.sort(_ordinary(rng, count, dtype)),
    "zeros": lambda _, count, dtype: np.zeros(count, dtype),
    "ones": lambda _, count, dtype: np.ones(count, dtype),
}


@lru_cache(maxsize=64)
def _drawn(values: str, dtype: str, count: int, seed: int) -> NDArray[Any]:
    return VALUES[values](np.random.default_rng(seed), count, np.dtype(dtype)).astype(dtype)


@lru_cache(maxsize=16)
def _indices(count: int, extent: int) -> NDArray[np.int64]:
    return np.random.default_rng(extent).integers(0, extent, count)


def operand(name: str, dtype: str, layout: Layout, values: str, count: int) -> NDArray[Any]:
    """The memory of an operand. Those in LAID_OUT still need the layout's view."""
    memory = layout.shape(count)
    shape = layout.view(np.broadcast_to(0, memory)).shape

    def draw(shape: Shape, seed: int, values: str = "", dtype: str = dtype) -> NDArray[Any]:
        return _drawn(values, dtype, prod(shape), seed).reshape(shape)

    makers: dict[str, Callable[[], NDArray[Any]]] = {
        "x": lambda: draw(memory, 0, values),
        "y": lambda: draw(memory, 1),
        "out": lambda: draw(shape, 2).copy(),
        "row": lambda: draw(shape[-1:], 3),
        "column": lambda: draw((*shape[:-1], 1), 4),
        "weights": lambda: draw(shape[:1], 5),
        "matrix": lambda: draw((shape[-1], shape[-1]), 6),
        "taps": lambda: draw((9,), 7),
        "table": lambda: np.sort(draw((256,), 8)),
        "mask": lambda: draw(shape, 9, dtype="bool"),
        "index": lambda: _indices(shape[0], shape[0]),
        "labels": lambda: _indices(shape[0], 256),
        "powers": lambda: _indices(shape[0], 8).astype(np.int32),
        "starts": lambda: np.arange(0, shape[0], 50),
    }
    return makers[name]()


LAID_OUT = ("x", "y")
