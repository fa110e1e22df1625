"""Warns, once, when a function is traced more often than a trace is used again."""

import inspect
from collections.abc import Callable
from typing import Any

from .._core import calls
from . import host

_TRACES_BEFORE_WARNING = 20


class RetraceWatch:
    def __init__(self) -> None:
        self.has_warned = False
        self._traces = 0
        self._last: dict[str, tuple[int | None, str]] = {}

    def note_trace(
        self, function: Callable[..., Any], args: Any, kwargs: Any, replays: int
    ) -> None:
        """`replays` counts the calls that needed no trace."""
        self._traces += 1
        if self.has_warned or self._traces < _TRACES_BEFORE_WARNING - 1:
            return
        now = {
            name: (
                calls.signature((value,), {}),
                repr(value) if isinstance(value, int | float | complex) else "",
            )
            for name, value in _by_name(function, args, kwargs).items()
        }
        last, self._last = self._last, now
        if not last or self._traces < replays:
            return
        # A new number matters only if nothing else explains the trace.
        culprits = [n for n in now if n not in last or now[n][0] != last[n][0]] or [
            n for n in now if now[n][1] != last[n][1]
        ]
        self.has_warned = True
        message = (
            f"compile: {getattr(function, '__name__', function)} has been traced {self._traces} "
            f"times, because {' and '.join(culprits) or 'something that it reads'} keeps changing. "
            "Keep shapes fixed, pass a changing number as a float, and do not branch on it."
        )
        host.warn(RuntimeWarning(message))


def _by_name(function: Callable[..., Any], args: Any, kwargs: Any) -> dict[str, Any]:
    try:
        named = inspect.signature(function).bind(*args, **kwargs).arguments
    except ValueError:
        return {f"argument {key!r}": value for key, value in (*enumerate(args), *kwargs.items())}
    return {f"argument {name!r}": value for name, value in named.items()}
