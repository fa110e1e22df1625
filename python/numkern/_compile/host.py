"""Runs in NumPy what has no kernel, eagerly, in a trace or in a live call."""

import sys
import threading
import types
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from .._core import Array, Device, calls, graphs
from .._gradients import exits
from . import bytecode, origins

Function = Callable[..., Any]
# What an operation raises for arguments that it does not take. NumPy may take them.
REFUSALS = (TypeError, ValueError, IndexError, OverflowError)
_REMEDY = "to keep them on the device, write it with functions that have kernels"


class FallbackWarning(RuntimeWarning):
    """Something that has no kernel on a GPU ran on the host."""


FallbackWarning.__module__ = "numkern"


class NoKernelError(TypeError):
    """numkern lacks a NumPy function, or one of its options."""


class Tracer(Protocol):
    """The part of `tracing.tracer.Tracer` that operations turn to."""

    # Whether the function will run live if the trace ends, and not fail.
    may_run_live: bool

    def read(self, array: Array, what: str) -> Any: ...
    def lend(self, array: Array, what: str) -> Any: ...
    def may_catch(self) -> bool: ...
    def trip(self, reason: Any) -> Any: ...
    def warn(self, warning: Warning) -> None: ...
    def view_of(self, module: types.ModuleType, caller: dict[str, Any]) -> Any: ...
    def call_on_host(
        self, name: str, function: Function, args: Any, kwargs: Any, refusal: Exception | None
    ) -> Any: ...


class _ThreadState(threading.local):
    tracer: Tracer | None = None


thread = _ThreadState()


def arrays_in(value: Any) -> Iterator[Array]:
    if type(value) is Array:
        yield value
    elif type(value) in (tuple, list, dict):
        for item in value.values() if type(value) is dict else value:
            yield from arrays_in(item)


def call(
    name: str,
    function: Function,
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    refusal: Exception | None = None,
) -> Any:
    """Calls the function on NumPy's arrays. `refusal` is why a kernel did not take the call."""
    if exits.tapes and any(map(exits.is_differentiated, arrays_in((args, kwargs)))):
        # Axes, shapes and cuts may be arrays, which kernels take only as NumPy's.
        options = arrays_in((args[1:], kwargs))
        if refusal is None or not args or not any(x.dtype.kind in "iu" for x in options):
            exits.refuse_host_call(name, refusal)
        return function(args[0], *_with_numpy_integers(args[1:]), **_with_numpy_integers(kwargs))
    if graphs.is_tracing():
        if thread.tracer is not None:
            return thread.tracer.call_on_host(name, function, args, kwargs, refusal)
        if refusal is not None:
            raise refusal
        return function(*args, **kwargs)
    if refusal is None and (device := calls.live_device()) and calls.narrows_float64(device):
        # It imports this module.
        from .live import narrowed

        return narrowed.call_on_host(name, function, tuple(args), dict(kwargs))
    if refusal is None or isinstance(refusal, NoKernelError):
        return calls.call_on_host(name, function, tuple(args), dict(kwargs))
    # The arguments may just be wrong. NumPy then raises too, and no kernel was lacking.
    result = calls.call_on_host(None, function, tuple(args), dict(kwargs))
    for array in arrays_in((args, kwargs)):
        if array.ndim and array.device.kind != "cpu":
            warn_of_fallback(name, array.device)
            break
    return result


def _with_numpy_integers(value: Any) -> Any:
    kind = type(value)
    if kind is dict:
        return {key: _with_numpy_integers(item) for key, item in value.items()}
    if kind is tuple or kind is list:
        return kind(map(_with_numpy_integers, value))
    return value.numpy().copy()[()] if kind is Array and value.dtype.kind in "iu" else value


def answers_as_numpy(array: Any) -> bool:
    return calls.is_inside() or calls.role(array)[0]


def should_retry(error: Exception, operands: Any) -> bool:
    """Whether NumPy is to have a call that an operation has refused."""
    if isinstance(error, exits.LostGradientError):
        return False
    if calls.is_inside():
        # Queued work that failed is no refusal, and has left its results undefined.
        failure = calls.last_failure()
        return not (failure and str(error).endswith(failure))
    return calls.are_stand_ins(operands) or (
        isinstance(error, NoKernelError)
        and all(array.device.kind == "cpu" for array in arrays_in(operands))
    )


def warn_of_fallback(name: str, device: Device, remedy: str = _REMEDY) -> None:
    warn(
        FallbackWarning(
            f"{name} has no kernel on {device}, so it runs on the host and its arrays are copied; "
            + remedy
        )
    )


def warn_of_real_cast() -> None:
    text = "Casting complex values to real discards the imaginary part"
    warn(np.exceptions.ComplexWarning(text))


def warn(warning: Warning) -> None:
    if thread.tracer is None:
        _warn_user(warning)
    else:
        thread.tracer.warn(warning)


def _warn_user(warning: Warning) -> None:
    frame = origins.user_frame() or sys._getframe(2)
    warnings.warn_explicit(
        warning,
        type(warning),
        frame.f_code.co_filename,
        frame.f_lineno,
        module=frame.f_globals.get("__name__", "<string>"),
        registry=frame.f_globals.setdefault("__warningregistry__", {}),
    )


def converter(caller: types.FrameType) -> str | None:
    """What the user called, that now asks for an array's memory; None for an assignment."""
    user = origins.user_frame()
    if user is None or user is caller:
        return None if bytecode.is_storing(caller) else "a function that takes a NumPy array"
    frame = caller.f_back
    while frame is not user and frame is not None:
        if origins.package_of(frame.f_globals.get("__name__")) != "numkern":
            caller = frame
        frame = frame.f_back
    return f"{caller.f_globals.get('__name__')}.{caller.f_code.co_qualname}"
