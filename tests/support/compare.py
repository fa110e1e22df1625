"""Comparisons whose failures say what differed."""

import numpy as np

from .layouts import fetch

ELEMENTS_SHOWN = 6


def wider(dtype):
    """The dtype in which an oracle's own rounding does not count."""
    return np.longdouble if dtype == np.float64 else np.float64


def ulp(values, dtype):
    """The spacing of `dtype` at each value."""
    info = np.finfo(dtype)
    size = np.clip(np.nan_to_num(np.abs(values)), info.tiny, info.max)
    return np.ldexp(np.ones_like(size), np.frexp(size)[1] - 1 - info.nmant)


@np.errstate(all="ignore")
def mismatches(got, expected, allowed=0, signed_zeros=False):
    """Where `got` is neither `expected` rounded to its dtype, nor within `allowed` of it."""
    if got.dtype.kind == "b":
        return np.asarray(got.view(np.uint8) != expected)
    if got.dtype.kind != "f":
        return np.asarray(got != expected)
    rounded = expected.astype(got.dtype)
    right = (got == rounded) | (np.isnan(got) & np.isnan(rounded))
    if signed_zeros:
        right &= (np.signbit(got) == np.signbit(rounded)) | (rounded != 0)
    if np.any(allowed) and not right.all():
        # An error of a few ULP may carry a result over the edge, where infinity is the next value.
        edge = np.ldexp(wider(got.dtype)(1), np.finfo(got.dtype).maxexp)
        distance = np.abs(np.clip(got.astype(edge.dtype), -edge, edge) - expected)
        right |= np.isfinite(expected) & (distance <= allowed)
    return np.asarray(~right)


@np.errstate(all="ignore")
def report(what, wrong, got, expected, allowed=0, inputs=()):
    """Raises if any element is wrong, listing some from first to last with their inputs."""
    if not wrong.any():
        return
    places = np.flatnonzero(wrong)
    lines = [f"{what}: {places.size} of {wrong.size} elements are wrong"]
    for place in np.unique(places[np.linspace(0, places.size - 1, ELEMENTS_SHOWN).astype(int)]):
        at = tuple(map(int, np.unravel_index(place, wrong.shape)))
        line = f"  at {list(at)}: got {got[at]!s}, expected {expected[at]!s}"
        if got.dtype.kind == "f" and np.isfinite(got[at]) and np.isfinite(expected[at]):
            exact = wider(got.dtype)(expected[at])
            step = ulp(exact, got.dtype)
            bound = np.broadcast_to(allowed, wrong.shape)[at]
            error = abs(got[at] - exact)
            line += f" ({float(error / step):.3g} ULP, {float(bound / step):.3g} allowed)"
        if inputs:
            line += " for " + ", ".join(str(np.broadcast_to(x, wrong.shape)[at]) for x in inputs)
        lines.append(line)
    raise AssertionError("\n".join(lines))


def assert_form(got, shape, dtype, what):
    if (got.shape, got.dtype) != (shape, dtype):
        raise AssertionError(f"{what}: got {got.dtype} {got.shape}, expected {dtype} {shape}")


def assert_same(got, expected, what="result"):
    """The same shape, dtype and values; NaN equals NaN."""
    got, expected = fetch(got), np.asarray(expected)
    assert_form(got, expected.shape, expected.dtype, what)
    report(what, mismatches(got, expected), got, expected)


def assert_close(got, expected, *, rtol=0.0, atol=0.0, what="result"):
    got, expected = fetch(got), np.asarray(expected, np.float64)
    assert_form(got, expected.shape, got.dtype, what)
    allowed = atol + rtol * np.nan_to_num(np.abs(expected))
    report(what, mismatches(got, expected, allowed), got, expected, allowed)
