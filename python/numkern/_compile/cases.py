"""What is known of a compiled function's calls with one signature."""

from typing import Any

import numpy as np

from .._core import Array
from .reasons import Reason
from .tracing.replays import Probe, Replay

# So many traces are tried as soon as they are needed. Any further one waits until the same state
# has come a second time, so that a step counter costs no trace at each call.
EAGER_ATTEMPTS = 4
_MOST_REMEMBERED = 64
_MOST_REASONS = 8
_MOST_ITEMS_SPELT = 6


def remember(table: dict[Any, Any], key: Any, value: Any, most: int = _MOST_REMEMBERED) -> None:
    """Adds an entry and drops the oldest. It takes no lock, so a fork cannot leave one held."""
    table.pop(key, None)
    table[key] = value
    if len(table) > most:
        table.pop(list(table)[0], None)  # noqa: RUF015


class Case:
    def __init__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        spelt = [*map(_spell, args[:32]), *(f"{key}={_spell(x)}" for key, x in kwargs.items())]
        self._arguments = ", ".join(spelt)
        # The newest first. Replaced whole, so that other threads can read it meanwhile.
        self.replays: tuple[Replay, ...] = ()
        # Of the latest attempt. Its fingerprints tell one state from another.
        self.probe: Probe | None = None
        self.attempts = 0
        # By fingerprint: whether a trace has failed there, or the state has only been seen.
        self.states: dict[Any, bool] = {}
        self.reasons: dict[Reason, None] = {}
        self.traces = 0
        self.replayed = 0
        self._way = "replayed"
        self._replayed_before = 0
        self._kernels = 0

    def note_way(self, way: str, kernels: int) -> None:
        self._way, self._kernels, self._replayed_before = way, kernels, self.replayed

    def note_reason(self, reason: Reason) -> None:
        remember(self.reasons, reason, None, _MOST_REASONS)

    def explain(self, name: str) -> str:
        way, kernels = self._way, self._kernels
        if self.replays and self.replayed > self._replayed_before:
            way, kernels = "replayed", self.replays[0].executable.kernel_count
        counts = f"{_counted(self.traces, 'trace')}, {_counted(kernels, 'kernel')}"
        reasons = [f"  {reason}" for reason in list(self.reasons)]
        return "\n".join([f"{name}({self._arguments}): {way}, {counts}", *reasons])


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _spell(value: Any, depth: int = 0) -> str:
    kind = type(value)
    if kind is Array or issubclass(kind, np.ndarray):
        return f"{value.dtype}{list(value.shape)}" + (
            f" on {value.device}" if kind is Array else ""
        )
    if kind in (tuple, list, dict) and depth < 2:
        items = list(value.values() if kind is dict else value)
        spelt = [_spell(item, depth + 1) for item in items[:_MOST_ITEMS_SPELT]]
        text = ", ".join(spelt + ["..."] * (len(items) > len(spelt)))
        return f"({text})" if kind is tuple else f"[{text}]" if kind is list else f"{{{text}}}"
    return repr(value)[:40] if kind in (bool, str, type(None)) else kind.__name__
