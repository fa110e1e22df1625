"""Calls with wild shapes, axes and geometries, each beside an oracle that takes any integers."""

import itertools
import math
import random

import numpy as np

import numkern as nk
from numkern import nn

from .data import whole_numbers
from .layouts import LAYOUTS, Placed

EDGES = [
    sign * (2**bits + step) for bits in (31, 32, 62, 63) for step in (-1, 0, 1) for sign in (1, -1)
]


class Wild(random.Random):
    """Arguments that are mostly plausible. `is_tame` says whether all since `start` were."""

    def start(self):
        self.is_tame = True

    def number(self, low=-3, high=5):
        if self.random() < 0.88:
            return self.randint(low, high)
        self.is_tame = False
        return self.choice([*EDGES, -1, 0, 2**64])

    def numbers(self, count=None, low=-3, high=5):
        return tuple(
            self.number(low, high) for _ in range(self.randint(0, 4) if count is None else count)
        )

    def axes(self):
        return self.choice([None, self.number(-3, 2), self.numbers(self.randint(0, 2), -3, 2)])

    def array(self, shape=None, lowest_rank=0):
        if shape is None and self.random() < 0.1:
            self.is_tame = False
            return np.empty(
                self.sample([0, 1, self.choice([2**31 - 1, 2**31, 2**33, 2**60])], 3), "f"
            )
        if shape is None:
            shape = [
                self.choice([0, 1, 1, 2, 3, 3, 4]) for _ in range(self.randint(lowest_rank, 3))
            ]
        # NumPy lets a 0-d array have an axis 0 in some functions, and we in none.
        self.is_tame &= len(shape) > 0
        return whole_numbers(shape, seed=self.randrange(100))

    def place(self, x, device):
        """The array on the device in some layout, and the values that it then has."""
        if not isinstance(x, np.ndarray):
            return x, x
        if x.size == 0:
            return nk.empty(x.shape, dtype=x.dtype, device=device), x
        placed = Placed(x, device, self.choice(LAYOUTS))
        return placed.array, placed.values


def taps(x, size, stride, padding, dilation, counts):
    """For each tap of a window, its index and the elements under it; NaN outside the image."""
    bordered = np.pad(x, [(0, 0), (0, 0), (0, 1), (0, 1)], constant_values=np.nan)
    for tap in itertools.product(*map(range, size)):
        rows, columns = (
            np.arange(n) * s - p + t * d
            for n, s, p, t, d in zip(counts, stride, padding, tap, dilation, strict=True)
        )
        rows[(rows < 0) | (rows >= x.shape[2])] = -1
        columns[(columns < 0) | (columns >= x.shape[3])] = -1
        yield tap, bordered[:, :, rows[:, None], columns]


def window_counts(x, size, stride, padding, dilation):
    if min(*size, *stride, *dilation) < 1 or min(padding) < 0:
        raise ValueError("not a window")
    sides = zip(x.shape[2:], size, stride, padding, dilation, strict=True)
    counts = [(n + 2 * p - (k - 1) * d - 1) // s + 1 for n, k, s, p, d in sides]
    if min(counts) < 1:
        raise ValueError("no window fits")
    return counts


def conv2d(x, w, **window):
    counts = window_counts(x, w.shape[2:], **window)
    every = taps(x, w.shape[2:], counts=counts, **window)
    return sum(np.einsum("nchw,kc->nkhw", np.nan_to_num(v), w[:, :, r, s]) for (r, s), v in every)


def max_pool2d(x, size, stride, padding):
    counts = window_counts(x, size, stride, padding, (1, 1))
    if any(p > k // 2 for p, k in zip(padding, size, strict=True)):
        raise ValueError("too much padding")
    y = np.empty((*x.shape[:2], *counts), x.dtype)
    for at in np.ndindex(*counts):
        starts = [i * s - p for i, s, p in zip(at, stride, padding, strict=True)]
        window = (slice(max(start, 0), start + k) for start, k in zip(starts, size, strict=True))
        y[..., *at] = x[..., *window].max(axis=(2, 3))
    return y


def conv2d_and_back(x, w, **window):
    """Each gradient's product with its operand is the same sum as y's with itself."""
    y = nn.conv2d(x, w, **window)
    dx = nn.conv2d_backward_data(y, w, x.shape, **window)
    dw = nn.conv2d_backward_filter(y, x, w.shape, **window)
    totals = [nk.sum(a * b).item() for a, b in ((y, y), (dx, x), (dw, w))]
    assert all(math.isclose(total, totals[0], rel_tol=1e-5) for total in totals), totals
    return y


def max_pool2d_and_back(x, size, **window):
    y = nn.max_pool2d(x, size, **window)
    dx = nn.max_pool2d_backward(nk.ones_like(y), x, size, **window)
    assert nk.sum(dx * x).item() == nk.sum(y).item()
    return y


def images(wild):
    return wild.array([wild.randint(0, 2), 2, wild.randint(1, 6), wild.randint(1, 6)])


def window(wild):
    return {"stride": wild.numbers(2, 1, 3), "padding": wild.numbers(2, 0, 1)}


def index(wild):
    def bound():
        return wild.choice([None, wild.number()])

    def one():
        return wild.choice([wild.number(), slice(bound(), bound(), bound()), None])

    return tuple(one() for _ in range(wild.randint(0, 3)))


def like_numpy(name, arguments, options=lambda wild: {}):
    return getattr(nk, name), getattr(np, name), arguments, options


def one_array(wild):
    return (wild.array(),)


def two_arrays(wild):
    return wild.array(), wild.array()


def with_axes(wild):
    return {"axis": wild.axes()}


def with_axis(wild):
    return {"axis": wild.number(-3, 2)}


def triangle(name):
    return lambda x, k: getattr(np, name)(x, min(max(k, -99), 99))


def corner(x):
    return x[(*[slice(-4, None)] * x.ndim, ...)]


def subscript(x, key):
    return x[key]


# Ours, the oracle, then how to make the arguments and the options.
CALLS = {
    **{
        name: like_numpy(name, one_array, with_axes)
        for name in ("sum", "max", "any", "flip", "squeeze")
    },
    **{
        name: like_numpy(name, one_array, with_axis)
        for name in ("argmax", "cumulative_sum", "expand_dims")
    },
    **{name: like_numpy(name, two_arrays) for name in ("add", "matmul")},
    **{
        name: (getattr(nk, name), triangle(name), one_array, lambda w: {"k": w.number()})
        for name in ("tril", "triu")
    },
    **{
        name: like_numpy(name, lambda w: (w.array(), w.numbers(None, -1, 4)))
        for name in ("reshape", "permute_dims")
    },
    "broadcast_to": (
        lambda x, shape: corner(nk.broadcast_to(x, shape)),
        lambda x, shape: corner(np.broadcast_to(x, shape)),
        lambda w: (w.array(), w.numbers(None, -1, 4)),
        lambda w: {},
    ),
    **{
        name: (
            lambda a, b, axis, name=name: getattr(nk, name)([a, b], axis=axis),
            lambda a, b, axis, name=name: getattr(np, name)([a, b], axis=axis),
            lambda w: w.choice([two_arrays(w), 2 * one_array(w)]),
            with_axis,
        )
        for name in ("concat", "stack")
    },
    "zeros": like_numpy("zeros", lambda w: (w.numbers(),)),
    # NumPy counts the elements in floats.
    "arange": (
        nk.arange,
        lambda *bounds: np.array(range(*bounds), np.int64),
        lambda w: w.numbers(3, -9, 9),
        lambda w: {},
    ),
    "roll": like_numpy("roll", lambda w: (w.array(lowest_rank=1), w.number()), with_axes),
    "split": like_numpy(
        "split", lambda w: (w.array(), w.choice([w.number(), list(w.numbers())])), with_axis
    ),
    # Of an empty array, NumPy checks some indices and not others.
    "take": like_numpy(
        "take", lambda w: (w.array([w.randint(1, 3), 2]), list(w.numbers(2, -3, 2))), with_axis
    ),
    "pad": like_numpy(
        "pad",
        lambda w: (w.array(lowest_rank=1), w.numbers(2, -1, 5)),
        lambda w: {"mode": w.choice(["constant", "edge", "reflect", "wrap"])},
    ),
    "index": (subscript, subscript, lambda w: (w.array(), index(w)), lambda w: {}),
    "conv2d": (
        conv2d_and_back,
        conv2d,
        lambda w: (images(w), w.array([3, 2, w.randint(1, 3), w.randint(1, 3)])),
        lambda w: window(w) | {"dilation": w.numbers(2, 1, 2)},
    ),
    "max_pool2d": (
        max_pool2d_and_back,
        max_pool2d,
        lambda w: (images(w), w.numbers(2, 1, 4)),
        window,
    ),
}
