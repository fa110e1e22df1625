"""The ways by which a value could leave a tape's sight, and so lose its gradient.

The rest of numkern turns to this module, which therefore imports only the bindings.
"""

import os
import threading
from collections.abc import Sequence
from typing import Any, NoReturn, Protocol

from .. import _core as core

_REMEDY = (
    "use nk.stop_gradient(x) if it needs none, or give the step a derivative with nk.custom_vjp"
)
TO_NUMPY = (
    "becomes a NumPy array, or is written into one (for a work array, use np.zeros or np.array "
    "inside the function; for a cast, use astype)"
)


class LostGradientError(TypeError):
    """A value that is being differentiated was about to go where its gradient cannot follow."""


class Tape(Protocol):
    """The part of `tape.Tape` that the rest of numkern needs."""

    thread: int
    is_paused: bool

    def is_active(self, x: Any) -> bool: ...
    def is_weak(self, x: Any) -> bool: ...
    def note_borrower(self, x: Any, borrower: Any) -> None: ...


# Those whose functions are running, on all threads. On each thread, the innermost is last.
tapes: list[Tape] = []
# The classes of callables that differentiate. A live call looks for them among what it can reach.
TRANSFORMS: list[type] = []


def refuse(what: str) -> NoReturn:
    raise LostGradientError(
        f"grad: a value that is being differentiated {what}, so its gradient would be lost; "
        + _REMEDY
    )


def refuse_numpy() -> NoReturn:
    refuse(TO_NUMPY)


def is_differentiated(x: Any) -> bool:
    return bool(tapes) and any(tape.is_active(x) for tape in tuple(tapes))


def own_tapes() -> list[Any]:
    """Those of this thread."""
    return [tape for tape in tuple(tapes) if tape.thread == threading.get_ident()]


def _forget_other_threads() -> None:
    tapes[:] = own_tapes()


if hasattr(os, "fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)


def as_constant(x: Any, among: Sequence[Tape] | None = None) -> Any:
    """If the tapes, by default this thread's, follow x: a copy that they take for a constant."""
    following = [tape for tape in (own_tapes() if among is None else among) if tape.is_active(x)]
    try:
        for tape in following:
            tape.is_paused = True
        return core.copy(x) if following else x
    finally:
        for tape in following:
            tape.is_paused = False


def refuse_host_call(name: str, refusal: Exception | None) -> NoReturn:
    """`refusal` is why a kernel did not take the call."""
    if refusal is not None and not isinstance(refusal, TypeError):
        # Wrong shapes or indices are no matter of gradients.
        raise refusal
    why = "" if refusal is None else f" ({str(refusal).partition(';')[0]})"
    refuse(f"is given to {name}, which would run it on the host{why}")


def note_exposure(array: Any, borrower: Any) -> None:
    """Other code can now reach the array: while `borrower` lives, or if that is None for good."""
    if is_differentiated(array):
        refuse_numpy()
    for tape in own_tapes():
        tape.note_borrower(array, borrower)


def note_stray_use(array: Any) -> None:
    if is_differentiated(array):
        refuse("is used on another thread, in a graph, or in a function that a library calls back")


def note_use_to_other_threads(array: Any) -> None:
    if any(t.thread != threading.get_ident() and t.is_active(array) for t in tuple(tapes)):
        refuse("is used on another thread")
