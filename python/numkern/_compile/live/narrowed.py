"""Host calls under allow_float32, whose libraries trust float64 arrays to have that precision."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from types import FrameType
from typing import Any

import numpy as np

from ..._core import Array, calls
from ..._gradients import exits
from .. import host
from .holders import Replacer

_PLACE_OF_PROBABILITIES = 3
_SOLVERS = ("scipy.differentiate.", "scipy.integrate.", "scipy.optimize.")


def call_on_host(
    name: str, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    if name.startswith("numpy.random.") and name.endswith(".choice"):
        # The dtype tells NumPy how near to 1 their sum must be.
        args = tuple(_single(x) if i == _PLACE_OF_PROBABILITIES else x for i, x in enumerate(args))
        kwargs = {key: _single(x) if key == "p" else x for key, x in kwargs.items()}
    # A callback may be handed any of the other objects.
    objects = list(_objects_in((args, kwargs)))
    with _numpy_arrays_in(name, objects) if any(map(callable, objects)) else nullcontext():
        return calls.call_on_host(name, function, args, kwargs)


def warn_of_solver(reader: FrameType) -> None:
    """If the code that reads a float64 array works for one, which no gateway has led to."""
    modules = (frame.f_globals.get("__name__") for frame, _ in traceback.walk_stack(reader))
    if calls.is_inside() and any(str(name).startswith(_SOLVERS) for name in modules):
        host.warn(
            RuntimeWarning(
                "under allow_float32, this solver's callbacks compute in float32, which is too "
                "coarse for its steps; call a SciPy function by a name that was imported outside "
                "the compiled function, or use the cpu"
            )
        )


def _single(x: Any) -> Any:
    return x.astype(np.float32) if type(x) is Array and x.dtype == np.float64 else x


def _objects_in(value: Any) -> Iterator[Any]:
    if type(value) in (tuple, list, dict):
        for item in value.values() if type(value) is dict else value:
            yield from _objects_in(item)
    elif type(value) is not Array:
        yield value


@contextmanager
def _numpy_arrays_in(name: str, objects: list[Any]) -> Iterator[None]:
    """Has callbacks compute on the host. float32 would lose an optimiser's steps of 1e-8."""
    holders = calls.Reach(objects, ()).holders
    pairs: dict[int, tuple[Array, Any]] = {}

    def lend(x: Any) -> Any:
        if type(x) is not Array or not calls.are_stand_ins(x) or exits.is_differentiated(x):
            return x
        if id(x) not in pairs:
            pairs[id(x)] = x, calls.lend_all(name, x)
        return pairs[id(x)][1]

    try:
        lender = Replacer(lend)
        for holder in holders:
            lender.edit(holder)
        yield
    finally:
        stand_ins = {id(lent): x for x, lent in pairs.values()}
        restorer = Replacer(lambda x: stand_ins.get(id(x), x), replaces_ndarrays=True)
        for holder in holders:
            restorer.edit(holder)
