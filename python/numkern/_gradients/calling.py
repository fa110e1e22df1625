"""Runs a differentiated function where plain NumPy code makes and gets only numkern's arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core as core
from .._compile import placement
from .._compile.live.arguments import Arguments
from .._compile.live.call import LiveCall, reach_of
from .._core import Array, Device, calls
from .._graphs.scalars import TracedScalar
from .rules.registry import is_inexact

# Shared by all functions, since `nk.grad(f)` is often made anew for each call.
_plans: dict[Device, calls.Plans] = {}


def call_inside(function: Callable[..., Any], args: tuple[Any, ...], device: Device | None) -> Any:
    """As a live call, unless it can join the trace or the live call that is running."""
    if calls.is_inside():
        return function(*args)
    arguments = Arguments(args, {})
    arrays = arguments.arrays.values()
    reaches = [reach_of(function, arguments, arrays)]
    devices = map(placement.device_of, arrays) if arrays else reaches[0].devices
    home = device or next((d for d in devices if d != placement.CPU), placement.CPU)
    plans = _plans.get(home) or _plans.setdefault(home, calls.Plans(home))
    return LiveCall(function, arguments, plans, differentiates=True).run(device, home, reaches, [])[
        0
    ]


def is_python_float(x: Any) -> bool:
    return x.__class__ is float


def check_differentiable(name: str, path: str, x: Any) -> None:
    if is_python_float(x):
        return
    is_array = type(x) in (Array, np.ndarray, np.memmap, TracedScalar) or isinstance(x, np.generic)
    dtype = getattr(x, "dtype", None) if is_array else None
    if (
        dtype is None
        or not is_inexact(dtype)
        or dtype.kind == "c"
        or not calls.is_traceable(np.empty(0, dtype))
    ):
        found = type(x).__name__ if dtype is None else f"of dtype {dtype}"
        raise TypeError(
            f"{name}: {path} is {found}, but only floats and arrays of real floats can be "
            "differentiated; convert it, or pass it in an argument that is not differentiated"
        )


def private_copy(x: Any) -> Any:
    """An array or a number, in new memory on the call's device. It acts as the original does."""
    if type(x) is Array or (isinstance(x, np.ndarray) and x.ndim):
        return core.copy(x)
    made = calls.as_stand_in(core.full((), x))
    return made if isinstance(x, np.ndarray) else made[()]


def as_gradient_of(x: Any, g: Array) -> Any:
    """In the form that x has: NumPy's or ours, an array or a scalar, and on its device."""
    is_stand_in, is_scalar = calls.role(x)
    if type(x) is Array and not is_stand_in:
        g = g.to_device(x.device)
    elif calls.is_inside():
        g = calls.as_stand_in(g)
    elif is_python_float(x):
        return float(g)
    else:
        g = g.numpy()  # type: ignore[assignment]
    is_array = isinstance(x, Array | np.ndarray) and not is_scalar
    return g if g.ndim else g[...] if is_array else g[()]
