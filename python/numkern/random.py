"""Random numbers that are the same on every device."""

from ._core.random import Generator, default_rng

__all__ = ["Generator", "default_rng"]
