"""Where a quantile lies among sorted values, by each of NumPy's methods.

The formulas round as NumPy's do, since the last bit can decide which value is taken. They are
written in NumPy's spelling, and so run on the host or on a device, wherever their operands are.
"""

from typing import Any, NamedTuple

import numpy as np

from .. import _core as core
from .._core.graphs import Symbol
from .._dispatch.values import counter

# Hyndman and Fan's alpha and beta.
_PLOTTING_POSITIONS = {
    "interpolated_inverted_cdf": (0, 1),
    "hazen": (0.5, 0.5),
    "weibull": (0, 0),
    "median_unbiased": (1 / 3, 1 / 3),
    "normal_unbiased": (3 / 8, 3 / 8),
}
DISCRETE = ("inverted_cdf", "closest_observation", "lower", "higher", "nearest")
METHODS = (*DISCRETE, "averaged_inverted_cdf", "linear", "midpoint", *_PLOTTING_POSITIONS)

# Adding this to a float64, and taking it away again, rounds to a whole number.
_ROUNDER = 1.5 * 2**52


class Place(NamedTuple):
    """A fraction of the way from one rank to the next. A discrete method has `low` alone."""

    low: Any
    high: Any = None
    fraction: Any = None


def _position(count: Any, q: Any, method: str) -> Any:
    if method in _PLOTTING_POSITIONS:
        alpha, beta = _PLOTTING_POSITIONS[method]
        return count * q + (alpha + q * (1 - alpha - beta)) - 1
    if method == "closest_observation":
        return count * q - 1 - 0.5
    if method.endswith("inverted_cdf"):
        return count * q - 1
    position = (count - 1) * q
    if method != "nearest":
        return position
    return position + _ROUNDER - _ROUNDER if isinstance(q, Symbol) else np.rint(position)


def _split(position: Any, most: int, dtype: Any, device: Any) -> tuple[Any, Any]:
    """Into a whole number and a fraction in [0, 1]."""
    if not isinstance(position, Symbol):
        whole = np.floor(position)
        return whole.astype(counter(most + 1)), position - whole
    # A replay does the arithmetic of a traced float on the host, so the device needs no float64.
    given: Any = position
    nearest = given + _ROUNDER - _ROUNDER
    rest = core.full((), given - nearest, dtype=dtype, device=device)
    # In two parts, each of which float32 holds exactly.
    coarse = nearest + _ROUNDER * 2**20 - _ROUNDER * 2**20
    high, low = (core.full((), x, dtype=dtype, device=device) for x in (coarse, nearest - coarse))
    is_above = rest < 0
    return high.astype(counter(most + 1)) + low.astype(np.int32) - is_above, rest + is_above


def locate(count: Any, q: Any, method: str, most: int, dtype: Any, device: Any) -> Place:
    """Of the quantiles `q` among `count` values, which are no more than `most`.

    For a traced `q` the result lies on `device`, and its fraction has `dtype`.
    """
    whole, fraction = _split(_position(count, q, method), most, dtype, device)
    last = max(count - 1, 0) if isinstance(count, int) else np.maximum(count - 1, 0)
    last = last if isinstance(last, int) else last.astype(whole.dtype)

    def within(rank: Any) -> Any:
        return np.minimum(np.maximum(rank, 0), last)

    if method in ("inverted_cdf", "higher"):
        return Place(within(whole + (fraction > 0)))
    if method == "closest_observation":
        return Place(within(whole + ((fraction > 0) | (whole % 2 == 0))))
    if method in DISCRETE:
        return Place(within(whole))
    if method in ("midpoint", "averaged_inverted_cdf"):
        fraction = np.sign(fraction) / 2 + (0 if method == "midpoint" else 0.5)
    # Clipped first, since a traced q is checked only afterwards.
    return Place(within(whole), within(np.minimum(whole, last) + 1), fraction)
