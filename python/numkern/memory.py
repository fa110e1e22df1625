"""The memory pool that every result comes from."""

import dataclasses as _dataclasses

from ._core import Device as _Device
from ._core.memory import empty_cache, set_limit, stats as _stats

__all__ = ["Stats", "empty_cache", "set_limit", "stats"]


@_dataclasses.dataclass(frozen=True, kw_only=True)
class Stats:
    """One device's pool at one moment."""

    in_use: int
    """Bytes held by live arrays."""
    cached: int
    """Bytes kept for reuse."""
    peak: int
    """The most bytes that were ever in use."""
    system_allocations: int
    """How many blocks the pool has taken from the system."""


def stats(device: str | _Device = "cpu") -> Stats:
    """The pool's figures for a device."""
    in_use, cached, peak, system_allocations = _stats(device)
    return Stats(in_use=in_use, cached=cached, peak=peak, system_allocations=system_allocations)
