"""The rows of sorting, selection and accumulation by index."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from comparison.case import Case, Input

TOP = 50
VOCABULARY = 50_000


def numpy_top(xp: Any, x: Any) -> tuple[Any, Any]:
    chosen = xp.argpartition(x, -TOP, axis=1)[:, -TOP:]
    values = xp.take_along_axis(x, chosen, 1)
    order = xp.argsort(-values, axis=1)
    return xp.take_along_axis(values, order, 1), xp.take_along_axis(chosen, order, 1)


def sorting(power: int) -> Iterator[Case]:
    x, rows = Input((2**power,)), Input((2**power // 1024, 1024))
    logits = Input((2**power // VOCABULARY, VOCABULARY))
    for name, data in ((f"sort 2^{power}", x), (f"sort rows of 1024, 2^{power}", rows)):
        yield Case(
            name,
            (data,),
            lambda xp, x: xp.sort(x),
            torch=lambda torch, x: torch.sort(x).values,
            bytes_moved=2 * data.nbytes,
        )
    yield Case(
        f"argsort stable 2^{power}",
        (x,),
        lambda xp, x: xp.argsort(x, kind="stable"),
        torch=lambda torch, x: torch.argsort(x, stable=True),
        bytes_moved=3 * x.nbytes,
        tolerance=0,
    )
    # Of an odd length, since PyTorch gives the lower of two middle values.
    odd = Input((2**power - 1,), low=1, high=2)
    yield Case(f"median 2^{power}", (odd,), lambda xp, x: xp.median(x), bytes_moved=odd.nbytes)
    # Each finds the indices too, but the libraries differ on ties.
    yield Case(
        f"top {TOP} of rows of {VOCABULARY}, 2^{power}",
        (logits,),
        lambda nk, x: nk.top_k(x, TOP)[0],
        lambda xp, x: numpy_top(xp, x)[0],
        lambda torch, x: torch.topk(x, TOP).values,
        bytes_moved=logits.nbytes,
    )
    table = Input((2**16,), seed=1)
    yield Case(
        f"searchsorted 2^{power - 4} in 2^16",
        (table, Input((2 ** (power - 4),))),
        lambda xp, table, x: partial(xp.searchsorted, xp.sort(table), x),
        torch=lambda torch, table, x: partial(torch.searchsorted, torch.sort(table).values, x),
        bytes_moved=3 * x.nbytes // 16,
        staged=True,
    )


def subscripted(nk: Any, x: Any, key: Any) -> Any:
    """A NumPy array's own subscript would not reach numkern."""
    return nk.asarray(x)[key]


def selection(power: int) -> Iterator[Case]:
    x = Input((2**power,))
    yield Case(
        f"x[mask] half kept 2^{power}",
        (x, Input(x.shape, "bool", seed=1)),
        subscripted,
        lambda _, x, mask: x[mask],
        lambda _, x, mask: x[mask],
        bytes_moved=int(1.75 * x.nbytes),
    )
    for width in (2, 3):
        narrow = Input((2**power // width, width))
        yield Case(
            f"x[..., [1, 0]] of {width} columns, 2^{power}",
            (narrow,),
            lambda nk, x: subscripted(nk, x, (..., [1, 0])),
            lambda _, x: x[..., [1, 0]],
            lambda _, x: x[..., [1, 0]],
            bytes_moved=narrow.nbytes + narrow.nbytes * 2 // width,
        )


def accumulation(power: int) -> Iterator[Case]:
    levels, x = Input((2**power,), "int64", 0, 256), Input((2**power,), low=0, seed=1)
    yield Case(
        f"bincount 256 bins 2^{power}",
        (levels,),
        lambda xp, x: xp.bincount(x),
        bytes_moved=levels.nbytes,
    )
    for places in (256, 2**20):
        indices = Input(x.shape, "int64", 0, places)
        yield Case(
            f"add.at {places} places 2^{power}",
            (indices, x),
            partial(numkern_add_at, places),
            partial(numpy_add_at, places),
            partial(torch_add_at, places),
            bytes_moved=indices.nbytes + x.nbytes,
        )


def numkern_add_at(places: int, nk: Any, indices: Any, x: Any) -> Any:
    x = nk.asarray(x)
    sums = nk.zeros(places, dtype=x.dtype, device=x.device)
    np.add.at(sums, nk.asarray(indices), x)
    return sums


def numpy_add_at(places: int, xp: Any, indices: Any, x: Any) -> Any:
    """CuPy's uses floating-point atomics, so its last bits differ from run to run."""
    sums = xp.zeros(places, x.dtype)
    xp.add.at(sums, indices, x)
    return sums


def torch_add_at(places: int, torch: Any, indices: Any, x: Any) -> Any:
    """In the mode that repeats bit for bit, as ours does."""
    torch.use_deterministic_algorithms(True)
    try:
        return x.new_zeros(places).index_add_(0, indices, x)
    finally:
        torch.use_deterministic_algorithms(False)


def cases(power: int) -> Iterator[Case]:
    yield from sorting(power)
    yield from selection(power)
    yield from accumulation(power)
