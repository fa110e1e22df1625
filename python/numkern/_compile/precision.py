"""allow_float32: float64 work on a wgpu adapter that has only float32."""

from collections.abc import Callable
from typing import Any

from .._core import UnsupportedError, calls
from .._gradients import exits
from . import reasons

_REFUSAL = "this wgpu adapter cannot compute in float64"


def allowing_float32(function: Callable[..., Any]) -> Callable[..., Any]:
    """The same function, whose float64 work may be done in float32, as may its gradient's."""

    def call(*args: Any, **kwargs: Any) -> Any:
        starts = [(tape, len(tape.steps)) for tape in exits.own_tapes()]
        before = calls.allow_float32(True)
        try:
            return function(*args, **kwargs)
        finally:
            for tape, start in starts:
                tape.allows_float32 |= len(tape.steps) > start
            calls.allow_float32(before)

    return call


def is_refusal(error: BaseException) -> bool:
    return isinstance(error, UnsupportedError) and _REFUSAL in str(error)


def add_users_line(error: UnsupportedError, function: Callable[..., Any]) -> None:
    """Rewrites a refusal for one who has called a compiled function."""
    if is_refusal(error):
        # A backward pass runs none of the user's lines.
        place = reasons.raised_at(error) or reasons.definition_of(function)
        remedy = (
            "give nk.compile allow_float32=True, which computes it in float32; "
            "or keep that line in float32, or use the cpu"
        )
        error.args = (str(reasons.Reason(_REFUSAL, remedy, *place)),)
