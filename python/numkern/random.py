"""Random numbers that are the same on every device."""

from . import _sampling as _sampling
from ._core.random import Generator, default_rng

__all__ = ["Generator", "default_rng"]
